"""TensorFlow's recipe with real Bazel and nvcc. Each test goes on from the one before."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
HERMETIC = Path(__file__).parent / "trees/tensorflow-hermetic"
LINK = "/opt/gpuready/envs/tensorflow"
LIBRARY = f"{LINK}/lib/python*/site-packages/tensorflow/libtensorflow_framework.so"
CACHE = "/var/tmp/bazel-cache"
FRAMEWORK = {"name": "tensorflow", "from": "source"}


@pytest.fixture(scope="module")
def p4(lab):
    """The scenarios after this one find the Bazel that was there before."""
    link = lab["p4"].run("readlink /usr/local/bin/bazel")
    yield lab["p4"]
    lab["p4"].sudo(f"ln -sfn {link} /usr/local/bin/bazel")


@pytest.fixture(scope="module")
def publish(github):
    def commit(release, tag=True, **more):
        is_hermetic = release == "2.18.1"
        files = [path for path in HERMETIC.rglob("*") if path.is_file() and is_hermetic and path.suffix != ".pyc"]
        overlay = {str(path.relative_to(HERMETIC)): path.read_text() for path in files} | {"RELEASE": release}
        return github.publish("tensorflow/tensorflow", "tensorflow", f"v{release}" * tag, overlay | more)

    return commit


def imported(node):
    """TensorFlow's release, Python's, and the major of the NCCL that it was compiled with."""
    script = (
        "import sys, tensorflow as tf; print(' '.join([tf.__version__, sys.version, str(tf.framework.nccl_major())]))"
    )
    release, python, *_, nccl = node.run(f'tensorflow-python -c "{script}"').split()
    return release, python.rpartition(".")[0], nccl


def logged(node):
    return node.sudo(f"cat {LINK}/build/build.log")


def test_hermetic_release_is_built_by_its_own_bazel(apply, publish, p4, capabilities):
    publish("2.18.1")
    assert apply("p4", FRAMEWORK | {"version": "2.18.1", "python": "3.12"}, bazel_cache=CACHE).status == 0
    assert imported(p4) == ("2.18.1", "3.12", "2")
    assert capabilities(p4, LIBRARY) == {"6.1"}
    assert "Build label: 6.5.0" in logged(p4)


def test_two_bazels_coexist(p4):
    versions = p4.run("bazel --version; bazel-6.5.0 --version; /usr/local/bin/bazel-7.* --version").splitlines()
    assert [each[:7] for each in versions] == ["bazel 6", "bazel 6", "bazel 7"]


def test_no_server_stays(p4):
    assert not p4.run("grep -ls 'A-serve[r].jar' /proc/[0-9]*/cmdline || true")


def test_another_commit_takes_what_it_can_from_bazels_cache(apply, publish, p4):
    commit = publish("2.18.1", tag=False, **{"tensorflow/__init__.py": "changed = True\n"})
    wanted = FRAMEWORK | {"version": "2.18.1", "python": "3.12", "ref": commit}
    assert apply("p4", wanted, bazel_cache=CACHE).status == 0
    assert p4.run("tensorflow-python -c 'import tensorflow; print(tensorflow.changed)'") == "True"
    assert "1 disk cache hit" in logged(p4)


@pytest.mark.parametrize(("release", "python"), [("1.10.1", "2.7"), ("1.8.0", "3.6"), ("2.15.1", "3.11")])
def test_earlier_release(release, python, apply, publish, p4, capabilities):
    publish(release)
    # Their own Bazels are not on conda-forge.
    assert apply("p4", FRAMEWORK | {"version": release, "python": python}, bazel="6.5.0").status == 0
    assert imported(p4) == (release, python, "2")
    assert capabilities(p4, LIBRARY) == {"6.1"}
