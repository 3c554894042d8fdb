"""The real wheels on one P4 node: today's frameworks, and then TensorFlow 1 on Python 2.7 in place of TensorFlow 2."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ENVS = "/opt/gpuready/envs"
MXNET = {"name": "mxnet==1.5.1+cu92", "python": "3.6"}
TENSORFLOW_1 = [{"name": "tensorflow==1.15", "python": "2.7"}, "keras"]
SUMS = {
    "tensorflow": "import tensorflow as tf; print(float(tf.reduce_sum(tf.ones(2) * 3)))",
    "torch": "import torch; print(float((torch.ones(2) * 3).sum()))",
    "jax": "import jax.numpy as jnp; print(float((jnp.ones(2) * 3).sum()))",
    "mxnet": "import mxnet as mx; print(float((mx.nd.ones(2) * 3).sum().asscalar()))",
}
TRAINING = """
import keras, numpy
x = numpy.random.RandomState(0).rand(256, 4)
model = keras.Sequential([keras.layers.Dense(8, activation="relu", input_shape=(4,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.01), "mse")
losses = model.fit(x, x.sum(axis=1), epochs=10, verbose=0).history["loss"]
print("%s %s" % (keras.backend.backend(), losses[-1] < losses[0] / 2))
"""
# TensorFlow asks the loader for these names, and only on a node whose GPU answers.
LOADED = """
import ctypes, tensorflow
for name in {names!r}:
    ctypes.CDLL(name)
print(" ".join(set(line.split()[-1] for line in open("/proc/self/maps") if any(name in line for name in {names!r}))))
"""
NVRTC = """
import ctypes, mxnet
nvrtc, program = ctypes.CDLL("libnvrtc.so.9.2"), ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k(float *x) { *x = sinf(*x); }", None, 0, None, None)
print(nvrtc.nvrtcCompileProgram(program, 0, None))
"""
IN_KERNEL = """
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="gpuready-{name}", startup_timeout=300)
client.execute_interactive({code!r}, timeout=300)
manager.shutdown_kernel(now=True)
"""


@pytest.fixture(scope="module")
def node(lab):
    return lab["p4"]


def python(node, program, script):
    return node.run(f"{program} -c {shlex.quote(script)}")


def changed(run):
    assert run.status == 0
    return re.findall(r"^  changed +(.*)", run.output, re.MULTILINE)[-1]


def in_kernel(node, name, code):
    """As a Jupyter from another environment would start it."""
    return python(node, "jax-python", IN_KERNEL.format(name=name, code=code)).split()[-1]


@pytest.mark.parametrize("name", SUMS)
def test_framework_computes(node, name):
    assert python(node, f"{name}-python", SUMS[name]) == "6.0"


@pytest.mark.parametrize("way_in", ["mxnet-python", f". {ENVS}/mxnet/bin/activate; python", f"{ENVS}/mxnet/bin/python"])
def test_mxnet_prints_the_matrix_of_twos_by_every_way_in(node, way_in):
    printed = python(node, way_in, "import mxnet as mx; print((mx.nd.ones((2, 3)) * 2).asnumpy())")
    assert printed == "[[2. 2. 2.]\n [2. 2. 2.]]"


def test_old_nvrtc_compiles_with_its_own_builtins(node):
    assert python(node, "mxnet-python", NVRTC) == "0"


def test_mxnet_draws_a_network(node):
    script = "import mxnet as mx; print(mx.viz.plot_network(mx.sym.relu(mx.sym.var('data'))).pipe('svg'))"
    assert "<svg" in python(node, "mxnet-python", script)


def test_kernel_runs_the_framework(node):
    assert in_kernel(node, "mxnet", SUMS["mxnet"]) == "6.0"


def test_keras_learns(node):
    assert python(node, "keras-python", TRAINING) == "tensorflow True"


def test_tensorflow_gets_pips_libraries_and_a_cudnn_for_pascal(node):
    files = python(node, "tensorflow-python", LOADED.format(names=["libcudnn.so.9", "libcusolver.so.11"])).split()
    assert len(files) == 2
    assert all("/site-packages/nvidia/" in file for file in files)
    assert "nvidia_cudnn_cu12-9.10." in node.run(f"ls {ENVS}/tensorflow/lib/*/site-packages")


def test_catalog_lists_the_architectures_that_the_wheels_hold(node):
    verified = node.gpuready("verify", "--json")
    compare = [sys.executable, Path(__file__).parents[2] / "scripts/compare-wheels"]
    assert (verified.status, subprocess.run(compare, input=verified.output, text=True).returncode) == (0, 0)


def test_old_cuda_is_hidden_from_the_rest_of_the_node(node):
    assert "release 12.2" in node.run("nvcc --version")
    assert "runtime-" not in node.run(f". {ENVS}/mxnet/bin/activate; env; /sbin/ldconfig -p")
    assert not node.sudo("find /opt/gpuready ! -type l -perm /022 | head")


def test_drift_is_repaired(node):
    node.sudo(f"cd {ENVS}/mxnet; rm -r bin/activate kernel lib/*/site-packages/{{gpuready*.pth,graphviz/dot.py}}")
    node.sudo("rm /usr/local/share/jupyter/kernels/gpuready-jax /opt/gpuready/runtime-mxnet-9.2/lib/libcurand.so.9.2")
    assert changed(node.gpuready("apply", verify="never")) != "nothing"
    assert python(node, f". {ENVS}/mxnet/bin/activate; python", f"import graphviz; {SUMS['mxnet']}") == "6.0"
    kernels = json.loads(node.run("jax-python -m jupyter_client.kernelspecapp list --json"))["kernelspecs"]
    assert kernels.keys() >= {f"gpuready-{name}" for name in SUMS}


def test_packages_come_and_go(node):
    is_there = "import importlib.util as u; print(bool(u.find_spec('tqdm')))"
    node.gpuready("apply", frameworks=[{**MXNET, "packages": ["tqdm"]}], verify="never")
    assert python(node, "mxnet-python", is_there) == "True"
    node.gpuready("apply", frameworks=[MXNET], verify="never")
    assert python(node, "mxnet-python", is_there) == "False"


def test_keras_learns_on_jax(node):
    assert node.gpuready("apply", frameworks=["jax", "keras"], verify="never").status == 0
    assert python(node, "keras-python", TRAINING) == "jax True"


def test_tensorflow_1_runs_on_python_2_with_its_own_cuda(node):
    assert node.gpuready("apply", frameworks=TENSORFLOW_1, verify="never").status == 0
    computation = "import tensorflow as tf; print(tf.Session().run(tf.reduce_sum(tf.ones(2) * 3)))"
    assert in_kernel(node, "tensorflow", computation) == "6.0"
    assert python(node, "keras-python", TRAINING) == "tensorflow True"
    files = python(node, "tensorflow-python", LOADED.format(names=["libcudnn.so.7", "libcublas.so.10.0"])).split()
    assert {file.rpartition("/")[0] for file in files} == {"/opt/gpuready/runtime-tensorflow-10.0/lib"}


def test_python_2_is_repaired_even_without_its_pip(node):
    node.sudo(f"cd {ENVS}/tensorflow/lib/python2.7/site-packages; rm -r pip/_internal termcolor.py*")
    assert "repair pip, termcolor" in node.gpuready("apply", frameworks=TENSORFLOW_1, verify="never").output
    node.run("tensorflow-python -c 'import termcolor'")
    assert changed(node.gpuready("apply", frameworks=TENSORFLOW_1, verify="never")) == "nothing"


def test_removal_takes_the_ways_in_too(node):
    assert node.gpuready("remove").status == 0
    assert not node.run("find /usr/local/bin /usr/local/share/jupyter /opt -name 'gpuready*' -o -name '*-python'")
