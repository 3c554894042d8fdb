"""Torch7's stand-in, built with real LuaJIT, LuaRocks, CMake and nvcc; and stand-ins for NVIDIA's packages."""

import subprocess

import pytest

pytestmark = pytest.mark.slow
# The lab's CUDA and cuDNN are newer than any that the real Torch7 takes.
STACK = {"cuda": "12.2", "waive": ["build-disk", "build-memory", "build-cuda", "build-libraries"]}
PREFIX = "$(dirname $(readlink -f /usr/local/bin/th))/.."


@pytest.fixture(scope="module")
def built(github, apply, lab):
    lab["p4"].sudo("apt-get install --yes --no-install-recommends luajit libluajit-5.1-dev luarocks")
    # The tree's own binding is for cuDNN 5.
    github.publish("nagadomi/cudnn.torch", "torch7-cudnn")
    github.publish("soumith/cudnn.torch", "torch7-cudnn", "R9", {"branch.lua": "return 9\n"})
    github.publish("nagadomi/distro", "torch7", "cuda10", submodules={"extra/cudnn": "nagadomi/cudnn.torch"})
    assert apply(["p4", "l4"], "torch7", **STACK).status == 0


@pytest.mark.parametrize("name", ["p4", "l4"])
def test_th_computes_and_loads_the_gpu_packages_in_a_plain_login_shell(built, lab, capabilities, name):
    node = lab[name]
    assert node.run("th -e 'print((torch.ones(2, 3) * 2):sum())'") == "12"
    loading = "require 'cutorch'; require 'cunn'; require 'cudnn'; print(cutorch.getDeviceCount(), cudnn.version)"
    assert node.run(f'th -e "{loading}"').startswith("0\t9")
    for library in ("lib/libTHC.so", "lib/lua/5.1/libTHCUNN.so"):
        assert capabilities(node, f"{PREFIX}/{library}") == {"6.1", "8.9"}


def test_luajit_and_luarocks_are_there_beside_the_system_s(built, lab):
    assert lab["p4"].run("command -v luajit luarocks").split() == ["/usr/bin/luajit", "/usr/bin/luarocks"]
    assert lab["l4"].run("""torch7-luajit -e 'print(require("torch").ones(2, 3):sum())'""") == "6"
    rocks = lab["l4"].run("torch7-luarocks list --porcelain | cut -f1")
    assert rocks.split() == ["cudnn", "cunn", "cutorch", "torch", "trepl"]


def test_th_loads_nothing_from_the_builder_s_home(built, lab):
    assert "/home/" not in lab["l4"].run(f"cat {PREFIX}/bin/th")


def test_a_second_run_changes_nothing(built, apply):
    assert apply(["p4", "l4"], "torch7", **STACK).output.count("changed  nothing") == 2


def test_an_installation_without_cuda_fails_and_leaves_the_earlier_one(built, apply, lab):
    without_nvcc = {"name": "torch7", "options": {"PATH": "/usr/bin:/bin"}}
    run = apply("p4", without_nvcc, **STACK)
    assert run.status == 1
    assert "checking for cutorch" in run.output
    assert lab["p4"].run("""th -e 'print(require("cutorch").getDeviceCount())'""") == "0"


def build_deb(folder, name, version, depends, program):
    root = folder / name
    fields = {"Package": name, "Version": version, "Architecture": "amd64", "Depends": depends}
    control = "".join(f"{key}: {value}\n" for key, value in fields.items()) + "Maintainer: Lab\nDescription: Stand-in\n"
    for path, text in (("DEBIAN/control", control), (program, f"#!/bin/sh\necho {name}\n")):
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text(text)
        (root / path).chmod(0o755)
    subprocess.run(["dpkg-deb", "--root-owner-group", "--build", root, folder], check=True)


def test_nvidia_s_package_takes_over_and_is_repaired(built, apply, node, tmp_path):
    build_deb(tmp_path, "libnccl1", "1.2.3-1+cuda12.2", "libc6", "usr/lib/libnccl.so.1")
    build_deb(tmp_path, "torch7-nv", "0.9.99-1+cuda12.2", "libnccl1, libopenblas-dev", "usr/bin/th")
    package = {"name": "torch7", "from": "package"}
    refused = apply("l4", package, **STACK, files=str(tmp_path))
    assert refused.status == 1
    assert "is a package for ubuntu14.04" in refused.output
    settings = {**STACK, "files": str(tmp_path), "waive": [*STACK["waive"], "torch7-package"]}
    try:
        assert apply("l4", package, **settings).status == 0
        assert node.run("th") == "torch7-nv"
        assert "changed  nothing" in apply("l4", package, **settings).output
        node.sudo("rm /usr/bin/th")
        assert apply("l4", package, **settings).status == 0
        assert node.run("th") == "torch7-nv"
    finally:
        node.sudo("dpkg --purge torch7-nv libnccl1")
