"""NVIDIA's real samples as Debian has them, in a repository that passes for GitHub's."""

import json
import subprocess
import tarfile
from functools import partial

import pytest

from gpuready.lab.programs import podman

TREE = "/opt/gpuready/samples-v12.2"
PACK = """cd "$(mktemp -d)"; apt-get download nvidia-cuda-samples; dpkg -x *.deb .; work=$PWD
cd usr/share/doc/nvidia-cuda-toolkit/examples
tar -chf /tmp/samples.tar Common/*.h Samples/*/deviceQuery Samples/*/matrixMul Samples/*/simpleGL; rm -r "$work"
"""


@pytest.fixture(scope="module")
def with_samples(p4, container, tmp_path_factory):
    """The mirror lies at the same path here and on the node."""
    mirror = tmp_path_factory.mktemp("github")
    repository = mirror / "NVIDIA/cuda-samples"
    p4.run(PACK)
    p4.fetch("/tmp/samples.tar", mirror)
    with tarfile.open(mirror / "samples.tar") as archive:
        archive.extractall(repository)
    git = ["git", "-c", "user.name=lab", "-c", "user.email=lab@example.com"]
    for arguments in ("init", "add .", "commit --no-gpg-sign -m samples", "tag --no-sign v12.2"):
        subprocess.run([*git, *arguments.split()], cwd=repository, check=True, capture_output=True)
    p4.sudo(f"mkdir -p {mirror}")
    podman("cp", f"{mirror}/.", f"{container}:{mirror}")
    return partial(p4.gpuready, samples=True, github=mirror.as_uri(), frameworks=[])


def changes(run):
    return json.loads(run.output)["hosts"]["p4"]["changes"]


def test_the_samples_come_with_their_libraries_and_build(with_samples, checks_of):
    checks = checks_of(with_samples("apply", "--json"))
    assert checks["samples"]["detail"] == f"built deviceQuery, matrixMul, simpleGL from {TREE}"
    assert checks["deviceQuery"]["status"] == "not run"
    assert changes(with_samples("apply", "--json", verify="never")) == {}


def test_a_user_can_make_them_as_the_guide_does(with_samples, p4):
    make = "make SMS=61 GLPATH=/usr/lib >&2"
    built = p4.run(f"cp -r {TREE} ~/samples; cd ~/samples/Samples/*/simpleGL; {make}; ldd simpleGL")
    p4.run("rm -r ~/samples")
    assert "libglut" in built


def test_a_deleted_file_is_restored(with_samples, p4):
    p4.sudo(f"rm {TREE}/Common/helper_cuda.h")
    assert changes(with_samples("apply", "--json", verify="never")) == {"samples": ["install the CUDA samples v12.2"]}
    assert p4.host.file(f"{TREE}/Common/helper_cuda.h").exists
