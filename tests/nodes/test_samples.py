import subprocess

import pytest
from support import CATALOG, rules

from ansible_collections.gpuready.stack.plugins.module_utils.probe.machine import Machine
from ansible_collections.gpuready.stack.plugins.module_utils.probe.samples import samples as probed
from ansible_collections.gpuready.stack.plugins.plugin_utils.diff import samples
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import Node
from ansible_collections.gpuready.stack.plugins.plugin_utils.parts import Cuda

FETCHED = "/opt/gpuready/samples-v12.2"


@pytest.mark.parametrize(
    ("version", "origin", "place"),
    [
        ("9.0.176", "runfile", "/usr/local/cuda-9.0/samples"),
        ("11.5.2", "nvidia", "/usr/local/cuda-11.5/samples"),
        ("11.7.1", "nvidia", "/opt/gpuready/samples-v11.6"),
        ("11.8.0", "distro", "/usr/share/doc/nvidia-cuda-toolkit/examples"),
        ("10.1.243", "distro", "/opt/gpuready/samples-10.1.2"),
        ("9.1.85", "distro", None),
        ("10.0", "adopted", "/usr/local/cuda-10.0/samples"),
        ("10.2", "adopted", "/opt/gpuready/samples-v10.2"),
    ],
)
def test_where_a_toolkits_samples_come_from(provisioned, version, origin, place):
    node = Node(CATALOG, provisioned | {"samples": ["/usr/local/cuda-10.0/samples"]})
    assert samples.tree(node, Cuda(version=version, origin=origin)) == place


def test_the_tag_is_looked_up_before_any_change_and_never_for_a_node_that_has_it(plan, provisioned, tmp_path):
    def git(command):
        argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *command.split()]
        return subprocess.check_output(argv, cwd=tmp_path, text=True).strip()

    asked = {"samples": True, "github": tmp_path.as_uri()}
    with pytest.raises(SourceError, match=r"Cannot look up v12\.2"):
        plan(provisioned, **asked)
    git("init NVIDIA/cuda-samples")
    git("-C NVIDIA/cuda-samples commit --no-gpg-sign --allow-empty -m samples")
    git("-C NVIDIA/cuda-samples tag --no-sign v12.2")
    change = plan(provisioned, **asked)["changes"]["samples"]
    assert change["fetch"]["commit"] == git("-C NVIDIA/cuda-samples rev-parse HEAD")
    assert {"freeglut3-dev", "libglu1-mesa-dev", "libxmu-dev", "git"} <= change["packages"]["install"].keys()

    provisioned["samples"] = [FETCHED]
    provisioned["packages"] |= dict.fromkeys(samples.LIBRARIES["apt"], provisioned["packages"]["make"])
    converged = plan(provisioned, samples=True, github=(tmp_path / "gone").as_uri())
    assert (converged["changes"], converged["expected"]["samples"]) == ({}, FETCHED)


def test_samples_without_a_toolkit_are_refused(plan, bare):
    assert rules(plan(bare, samples=True, cuda="none"), "refuse") == {"no-samples"}


def test_a_fetched_tree_counts_only_while_it_is_whole(tree):
    tree.write(f"{FETCHED}/.files", "Common/a b.h\0")
    assert probed(Machine(str(tree.root))) == []
    tree.write(f"{FETCHED}/Common/a b.h")
    assert probed(Machine(str(tree.root))) == [FETCHED]
