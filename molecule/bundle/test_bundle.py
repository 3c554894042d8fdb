import json
import os
from pathlib import Path

import pytest

from gpuready.lab.programs import podman

STACKS = {
    "debian": {"cudnn": "none", "nccl": "none", "frameworks": ["mxnet==1.5.1+cu92"]},
    "amazon": {"cuda": "none", "bazel": "none"},
}
# SIOCDELRT, for the default route. Lab nodes have no `ip`.
NO_WAY_OUT = """
import fcntl, socket, struct
anywhere = struct.pack("H14x", socket.AF_INET)
fcntl.ioctl(socket.socket(), 0x890C, (bytes(8) + anywhere * 3).ljust(120, bytes(1)))
"""
# Nothing listens there, so the controller cannot ask a source either.
NO_SOURCES = {"conda_channel": "http://127.0.0.1:9/conda", "pypi_index": "http://127.0.0.1:9/simple"}
STATE = "(dpkg -l || rpm -qa | sort) 2>/dev/null; ls -R /etc/apt /etc/yum.repos.d /opt /var/cache/gpuready 2>&1 || true"


@pytest.fixture(scope="module", params=STACKS)
def system(request):
    return request.param


@pytest.fixture(scope="module")
def bundle(lab, system, tmp_path_factory):
    folder, twin = tmp_path_factory.mktemp(system), lab[system]
    before, variables = twin.sudo(STATE), {"lock": str(folder / "gpuready.lock"), **STACKS[system]}
    assert twin.gpuready("lock", **variables).status == 0
    done = twin.gpuready("bundle", "-o", str(folder / "site.bundle"), "--json", **variables)
    assert done.status == 0
    assert twin.sudo(STATE) == before
    path = Path(json.loads(done.output)["path"])
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def apart(lab, system):
    node = lab[f"{system}-apart"]
    container = f"gpuready-lab-{os.environ['GPUREADY_LAB']}.{node.name}"
    podman("exec", "--privileged", container, "python3", "-c", NO_WAY_OUT)
    node.sudo("systemctl stop standins || true")
    assert node.host.run("sudo apt-get update --error-on=any || sudo dnf --refresh makecache").failed
    return node


@pytest.fixture
def apply(apart, system, bundle):
    def run(*arguments):
        done = apart.gpuready("apply", "--json", *arguments, bundle=str(bundle), **STACKS[system], **NO_SOURCES)
        return done.status, json.loads(done.output)["hosts"][apart.name]

    return run


def flip_a_bit(path):
    with path.open("r+b") as file:
        place = file.seek(path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(place)
        file.write(bytes([byte ^ 1]))


def test_bundle_with_one_changed_byte_is_refused_before_any_change(apart, apply, bundle):
    before = apart.sudo(STATE)
    flip_a_bit(bundle)
    status, result = apply()
    flip_a_bit(bundle)
    assert (status, "is damaged" in result["msg"]) == (1, True)
    assert apart.sudo(STATE) == before


def test_node_with_no_route_out_converges(apply, system):
    status, result = apply()
    passed = {check["name"] for check in result["checks"] if check["status"] == "passed"}
    assert status == 0
    assert passed >= ({"module", "nvcc", "bazel", "mxnet"} if system == "debian" else {"module"})
    assert apply()[1]["changes"] == {}


def test_drift_is_repaired_from_the_bundle(apart, apply, system):
    apart.sudo("rm -rf /var/cache/gpuready/bundle $(readlink -f $(command -v nvidia-smi))")
    if system == "debian":
        apart.sudo("rm /opt/gpuready/envs/mxnet/lib/python*/site-packages/numpy/__init__.py")
    status, result = apply()
    assert (status, list(result["changes"])) == (0, ["driver", "mxnet"] if system == "debian" else ["driver"])
    assert apply()[1]["changes"] == {}
