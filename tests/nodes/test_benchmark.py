"""The models' shapes, and the comparison of twins."""

import json
import math
import re
import runpy
from dataclasses import dataclass

import pytest
from support import PROJECT, run

from ansible_collections.gpuready.stack.plugins.plugin_utils import benchmark, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

MODELS = runpy.run_path(str(PROJECT / "roles/verify/files/models.py"))["MODELS"]
PLAYBOOK = """
- hosts: all
  gather_facts: false
  connection: local
  tasks:
    - gpuready.stack.gpu_twins:
      when: gpuready_verification is defined
"""


@dataclass
class Shape:
    side: int
    channels: int

    def __add__(self, other):
        assert self == other
        return self


class Counting:
    """A network that follows shapes and counts weights."""

    weights = 0

    def conv(self, x, filters, kernel, stride, padded):
        self.weights += (math.prod(kernel) * x.channels + 2) * filters
        return Shape((x.side - (1 if padded else kernel[0])) // stride + 1, filters)

    def pool(self, x, kind, stride, padded):
        return Shape((x.side - (1 if padded else 3)) // stride + 1, x.channels)

    def dense(self, x, units):
        self.weights += (x.side**2 * x.channels + 1) * units
        return Shape(1, units)

    def relu(self, x):
        return x

    def join(self, branches):
        (side,) = {each.side for each in branches}
        return Shape(side, sum(each.channels for each in branches))

    def average(self, x):
        return Shape(1, x.channels)


@pytest.mark.parametrize(
    ("name", "weights"), list(zip(settings.MODELS, (109_386, 1_730_714, 23_834_568, 25_557_032), strict=True))
)
def test_each_model_has_its_published_number_of_weights(name, weights):
    model, net = MODELS[name], Counting()
    assert model.layers(net, Shape(*model.shape[1:])) == Shape(1, model.classes)
    assert net.weights == weights


def trained(speed, **unlike):
    figures = dict.fromkeys(benchmark.ALIKE_IN, "same") | {"images_per_second": speed} | unlike
    return {"name": "resnet-50", "status": "passed", "detail": f"{speed} images/s", "benchmark": figures}


@pytest.mark.parametrize(
    ("own", "others", "status"),
    [(80, [100], "failed"), (90, [100], "passed"), (100, [98, 102, 400], "passed"), (50, [50, 100, 100], "failed")],
)
def test_a_node_is_slow_well_below_the_median_of_the_others(own, others, status):
    (found,) = benchmark.compared([trained(own)], benchmark.figures([*map(trained, others)]))
    assert (found["status"], found["benchmark"]["slow"]) == (status, status == "failed")


@pytest.mark.parametrize("key", benchmark.ALIKE_IN)
def test_a_node_that_differs_is_no_twin(key):
    (found,) = benchmark.compared([trained(10)], benchmark.figures([trained(100, **{key: "other"})]))
    assert (found["status"], found["benchmark"]["twins"]) == ("passed", 0)


def test_the_play_fails_for_the_slow_node_alone(tree):
    speeds = {"a": 100, "b": 104, "slow": 51}
    hosts = {name: {"gpuready_verification": {"checks": [trained(speed)]}} for name, speed in speeds.items()}
    inventory = tree.write("/hosts.json", json.dumps({"all": {"hosts": hosts | {"no-gpu": {}}}}))
    done = run("ansible-playbook", tree.write("/play.yml", PLAYBOOK), "-i", inventory)
    assert re.findall(r"^(\S+) +: .* failed=1", done.stdout, re.MULTILINE) == ["slow"]
    assert "50% below the 102.0 of its 2 twin(s)" in done.stdout


def test_the_plan_says_what_to_train_and_refuses_a_relative_directory(plan, provisioned):
    wanted = plan(provisioned, benchmark="resnet-50", benchmark_gpus=2)["expected"]["benchmark"]
    assert (wanted["models"], wanted["gpus"], wanted["stack"]["cuda"]) == (["resnet-50"], 2, "12.2")
    with pytest.raises(InputError, match="not an absolute path"):
        plan(provisioned, benchmark="all", benchmark_data="images")
