"""The plugins through Ansible itself. Nothing here changes the machine."""

import json

import pytest
import yaml
from support import PROJECT, run

from ansible_collections.gpuready.stack.plugins.plugin_utils import planner, settings, wishes

PLAYBOOK = """
- hosts: localhost
  gather_facts: false
  tasks:
    - gpuready.stack.gpu_facts: {root: "{{ root }}"}
    - gpuready.stack.gpu_compat: {gpus: [P4], cuda: "13.0"}
      register: refused
      ignore_errors: true
    - gpuready.stack.gpu_compat: {gpus: [P4], cudnn: 9.10}
      register: unquoted
      ignore_errors: true
    - gpuready.stack.gpu_compat: {gpus: "{{ ansible_facts.gpuready.gpus | map(attribute='device_id') }}", cuda: auto}
      register: solved
    - gpuready.stack.gpu_compat: {cuda: "12.9", glibc: "2.36"}
      register: probed
    - ansible.builtin.assert:
        that:
          - ansible_facts.gpuready.gpus[0].compute_capability == '6.1'
          - refused is failed and 'Use CUDA 12.9' in refused.msg and refused.findings[0].rule == 'gpu-cuda'
          - unquoted is failed and 'Quote it' in unquoted.msg
          - solved is not changed and solved.stack.cuda == '12.9'
          - probed.stack.cuda == '12.9'
          - ({'gpus':['P4'], 'driver':590} | gpuready.stack.check).verdict == 'refuse'
          - ({'gpus':['P4']} | gpuready.stack.plan).stack.driver == '580'
          - ('rtx4090' | gpuready.stack.gpu).compute_capability == '8.9'
"""


def specification(role):
    return yaml.safe_load((PROJECT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"][
        "options"
    ]


def test_modules_and_filters_in_someone_elses_playbook(tree):
    tree.device("0000:d8:00.0", "10de", "1bb3", "030200")
    done = run("ansible-playbook", tree.write("/play.yml", PLAYBOOK), "-e", f"root={tree.root}", cwd=tree.root)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("module", "modules/*.py"),
        ("filter", "filter/*.yml"),
        ("callback", "callback/*.py"),
        ("inventory", "inventory/*.py"),
    ],
)
def test_every_plugin_is_documented(kind, pattern):
    names = [f"gpuready.stack.{path.stem}" for path in (PROJECT / "plugins").glob(pattern)]
    documents = json.loads(run("ansible-doc", "--json", "-t", kind, *names).stdout)
    assert sorted(documents) == sorted(names)
    if kind == "module":
        options = documents["gpuready.stack.gpu_compat"]["doc"]["options"]
        assert options.keys() == {*wishes.OPTIONS, "profile", "solve", "catalog"}


def test_argument_specs_the_code_and_the_guide_agree_on_every_variable():
    everything = specification("plan")
    assert {name: option["default"] for name, option in everything.items()} == {
        f"gpuready_{name}": value for name, value in settings.DEFAULTS.items()
    }
    for role in (*planner.ROLES, "verify"):
        assert specification(role).items() <= everything.items()
    guide = (PROJECT / "docs/provisioning.md").read_text()
    assert [name for name in everything if f"`{name}`" not in guide] == []


def test_with_the_lab_down_the_playbook_says_how_to_start_it(tmp_path):
    done = run("ansible-playbook", "site.yml", "-i", "inventory/lab", XDG_STATE_HOME=str(tmp_path))
    assert (done.returncode, done.stderr) == (1, "The lab is down. Start it with `make lab` or `gpuready lab up`.\n")


@pytest.mark.parametrize("example", sorted((PROJECT / "inventory/examples").iterdir()), ids=lambda path: path.name)
def test_example_inventory_has_only_good_variables(example):
    hosts = json.loads(run("ansible-inventory", "-i", example, "--list").stdout)["_meta"]["hostvars"]
    for variables in hosts.values():
        assert settings.read(
            {name: value for name, value in variables.items() if name.startswith("gpuready_")}
        ).request.wishes
    assert hosts
