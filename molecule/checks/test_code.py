"""The real wheels: what they compute, and which GPUs they have code for."""

import subprocess
import sys
from pathlib import Path

import pytest

COMPARE = Path(__file__).parents[2] / "scripts/compare-wheels"
FRAMEWORKS = ("torch", "tensorflow", "jax", "mxnet")


@pytest.fixture(scope="module")
def verified(p4):
    return p4.gpuready("verify", "--json", "--benchmark")


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_wheel_that_the_solver_picks_computes_and_has_code_for_the_p4(verified, checks_of, name):
    checks = checks_of(verified)
    assert [checks[name + ending]["status"] for ending in ("", "-code", "-gpu")] == ["passed", "passed", "not run"]
    assert checks[f"{name}-code"]["detail"].startswith("sm_6")


def test_the_guides_own_tests_pass(verified, checks_of):
    checks = checks_of(verified)
    assert checks["mxnet"]["detail"].endswith("[[2. 2. 2.] [2. 2. 2.]]")
    assert "the loss fell" in checks["keras"]["detail"]


def test_without_a_gpu_there_is_no_figure(verified, checks_of):
    assert (verified.status, checks_of(verified)["resnet-50"]["status"]) == (0, "not run")
    assert "images_per_second" not in verified.output


def test_the_catalog_says_what_the_wheels_hold(verified):
    done = subprocess.run([sys.executable, COMPARE], input=verified.output, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(name in done.stdout for name in FRAMEWORKS)


def test_a_wheel_without_the_p4s_architecture_is_caught_when_the_gate_is_waived(p4, checks_of):
    run = p4.gpuready("apply", "--json", frameworks=["torch==2.8.0"], waive=["gpu-wheel"])
    p4.gpuready("apply", frameworks=[{"name": "torch", "version": "2.7.1", "packages": ["pillow"]}], verify="never")
    found = checks_of(run)["torch-code"]
    assert (run.status, found["status"]) == (1, "failed")
    assert found["detail"].startswith("libtorch_cuda.so has no code for compute capability 6.1, only sm_70")
