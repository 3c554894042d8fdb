"""MXNet's stand-in, built with real make, CMake and nvcc."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
LIBINFO = "python/mxnet/libinfo.py"
LIBRARY = "/opt/gpuready/envs/mxnet/lib/python*/site-packages/mxnet/libmxnet.so"
# The guide's test.
TWOS = "import mxnet as mx; a = mx.nd.ones((2, 3), mx.cpu()); print((a * 2).asnumpy())"


@pytest.fixture(scope="module")
def release(github):
    """Publishes one, and returns the entry of gpuready_frameworks that asks for it."""
    github.publish("dmlc/dmlc-core", "mxnet-dmlc-core")

    def publish(version, tag, **more):
        libinfo = (Path(__file__).parent / "trees/mxnet" / LIBINFO).read_text().replace("1.9.1", version)
        github.publish("apache/mxnet", "mxnet", tag, {LIBINFO: libinfo}, {"3rdparty/dmlc-core": "dmlc/dmlc-core"})
        return {"name": "mxnet", "version": version, "from": "source", **more}

    return publish


def features(node):
    return node.run("mxnet-python -c 'import mxnet; mxnet.base._LIB.MXPrintFeatures()'").split()[::2]


def test_the_guide_s_release_is_built_with_make_once_for_two_nodes(release, apply, lab, capabilities):
    framework = release("0.9.5", "v0.9.5", python="2.7")
    assert apply(["p4", "l4"], framework).status == 0
    for node in (lab["p4"], lab["l4"]):
        assert node.run(f"mxnet-python -c '{TWOS}'").splitlines() == ["[[2. 2. 2.]", " [2. 2. 2.]]"]
        assert capabilities(node, LIBRARY) == {"6.1", "8.9"}
        # The node's OpenCV is too new for this release.
        assert features(node) == ["CUDA", "CUDNN", "NCCL"]
    has_compiled = "grep -c 'compiling with make' /opt/gpuready/envs/mxnet/build/build.log || true"
    assert [lab[name].sudo(has_compiled) for name in ("p4", "l4")] == ["1", ""]
    drawing = "import graphviz; dot = graphviz.Digraph(); dot.edge(*'ab'); print(dot.pipe('svg'))"
    assert "</svg>" in lab["l4"].run(f'mxnet-python -c "{drawing}"')
    assert apply(["p4", "l4"], framework).output.count("changed  nothing") == 2


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({"USE_OPENCV": "OFF", "USE_NCCL": 0}, ["CUDA", "CUDNN"]),
        ({}, ["CUDA", "CUDNN", "NCCL", "OPENCV"]),
    ],
    ids=["options", "opencv"],
)
def test_the_last_release_is_built_with_cmake(release, apply, lab, capabilities, switches, expected):
    assert apply("p4", release("1.9.1", "1.9.1", options=switches)).status == 0
    node = lab["p4"]
    assert node.run(f"mxnet-python -c '{TWOS}'").splitlines() == ["[[2. 2. 2.]", " [2. 2. 2.]]"]
    assert node.run("mxnet-python -c 'import mxnet; print(mxnet.__version__)'") == "1.9.1"
    assert capabilities(node, LIBRARY) == {"6.1"}
    assert features(node) == expected
