"""The benchmark's programs, on the CPU in place of GPUs. gpuready itself never runs them so."""

import json
from pathlib import Path

import pytest

from gpuready.lab.programs import podman

PROGRAMS = Path(__file__).parents[2] / "roles/verify/files"
FRAMEWORKS = ("torch", "tensorflow", "jax", "mxnet")
TWO_CPUS = "XLA_FLAGS=--xla_force_host_platform_device_count=2 JAX_PLATFORMS=cpu GLOO_SOCKET_IFNAME=lo"
# All that the probe needs to take the P4 for a GPU that answers.
NVIDIA_SMI = """#!/bin/sh
echo '<nvidia_smi_log><driver_version>{driver}</driver_version><gpu id="0000{address}">
<product_name>Tesla P4</product_name></gpu></nvidia_smi_log>'
"""


@pytest.fixture(scope="module")
def programs(p4, container):
    folder = p4.run("mktemp -d")
    for source in (*PROGRAMS.glob("*.py"), Path(__file__).with_name("data_sets.py")):
        podman("cp", str(source), f"{container}:{folder}")
    yield folder
    p4.sudo(f"rm -r {folder}")


@pytest.fixture(scope="module")
def train(p4, programs):
    def run(name, arguments):
        said = p4.run(f"cd {programs}; {TWO_CPUS} {name}-python benchmark.py {name} cpu {arguments}")
        return json.loads(said.splitlines()[-1])

    return run


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_two_devices_learn_together(train, name):
    result = train(name, "2 mnist-mlp --steps 50")
    assert result["last_loss"] < result["first_loss"] / 2
    assert (result["device"], result["batch"], result["data"]) == ("cpu", 64, "synthetic")


@pytest.mark.parametrize("model", ["cifar10-resnet", "inception-v3", "resnet-50"])
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_each_framework_trains_each_model(train, name, model):
    result = train(name, f"1 {model} --batch 2 --steps 1")
    assert result["images_per_second"] > 0
    assert result["last_loss"] != result["first_loss"]


@pytest.mark.parametrize("folder", ["npz", "idx", "cifar", "pictures"])
def test_each_format_of_data_is_read_with_its_labels(p4, programs, folder):
    model = {"cifar": "cifar10-resnet", "pictures": "resnet-50"}.get(folder, "mnist-mlp")
    said = p4.run(f"cd {programs}; torch-python data_sets.py {folder} {model}")
    assert said == "6 images, right: True"


def test_frameworks_that_cannot_use_a_gpu_which_answers_fail_and_give_no_figure(p4, checks_of):
    facts = json.loads(p4.gpuready("facts", "--json").output)["hosts"]["p4"]
    script = NVIDIA_SMI.format(driver=facts["driver"]["installed"], address=facts["gpus"][0]["address"])
    p4.sudo(f"cat > /usr/local/bin/nvidia-smi <<'END'\n{script}END\nchmod 755 /usr/local/bin/nvidia-smi")
    try:
        run = p4.gpuready("verify", "--json", "--model", "mnist-mlp")
    finally:
        p4.sudo("rm /usr/local/bin/nvidia-smi")
    checks = checks_of(run)
    assert (run.status, checks["gpu"]["status"], checks["mnist-mlp"]["status"]) == (1, "passed", "not run")
    assert {checks[f"{name}-gpu"]["status"] for name in (*FRAMEWORKS, "keras", "cupti", "cudnn", "nccl")} == {"failed"}
    assert "would fall back to the CPU" in checks["tensorflow-gpu"]["detail"]
