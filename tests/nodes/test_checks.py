"""The checks' logic, with a shell that answers as the programs would. molecule/checks runs the real ones."""

import json
import os
import subprocess

import pytest

from ansible_collections.gpuready.stack.plugins.module_utils.checks import benchmarks, samples, suite
from ansible_collections.gpuready.stack.plugins.module_utils.checks.session import Session
from ansible_collections.gpuready.stack.plugins.module_utils.commands import Result

P4 = {"name": "Tesla P4", "mig": None, "memory_mib": 7680, "memory_used_mib": 0}
NOTHING = {
    **dict.fromkeys(("cuda", "cudnn", "nccl", "bazel", "cupti", "samples", "keras", "benchmark", "no_gpu")),
    **{name: [] for name in ("frameworks", "cuobjdumps", "libraries")},
    "nvcc": "/usr/bin/nvcc",
    "targets": ["6.1"],
    "capabilities": ["6.1"],
    "has_several_gpus": False,
}
TORCH = {"name": "torch", "version": "2.7.1", "own_libraries": [], "cuda_libraries": []}
WORKING_TORCH = {"compute.py": (0, "torch 2.7.1+cu126 computes")}
TOO_OLD = "cuobjdump fatal   : Support for 'sm_2' has been removed."


def run(answers, gpus=(P4,), **expected):
    """The first answer whose key is in the command is given. `run.commands` has those that were asked."""
    run.commands = []

    def shell(command):
        run.commands.append(command)
        return Result(*next((*answer, "")[:3] for key, answer in answers.items() if key in command))

    session = Session(shell, NOTHING | expected, list(gpus))
    checks = suite.run(session)
    return {check["name"]: check for check in [*checks, *benchmarks.run(session, checks)]}


def ends(checks):
    return {name: (check["status"], check["detail"]) for name, check in checks.items()}


def test_with_a_gpu_each_check_stands_on_its_own_program():
    answers = {
        "stack.cu": (0, "CUDA 12.2, cuDNN 9.1.0", "a warning"),
        "stack cudnn 2": (1, "x", "error: cudnnCreate"),
        "stack cupti 2": (77, "CUPTI answers CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
        "stack devices 2": (124, ""),
        "stack cuda 2": (0, "ran"),
    }
    assert ends(run(answers, [P4, P4], cuda="12.2", cudnn="9.1.0", cupti=True, capabilities=[])) == {
        "nvcc": ("passed", "CUDA 12.2, cuDNN 9.1.0"),
        "devices": ("failed", "it had not ended after 600 s"),
        "cuda-kernel": ("passed", "ran"),
        "cupti-gpu": ("not run", "CUPTI answers CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"),
        "cudnn-gpu": ("failed", "error: cudnnCreate"),
    }


def test_a_library_of_another_version_fails_and_what_needs_it_is_not_run():
    found = ends(run({"stack.cu": (0, "CUDA 12.2, cuDNN 9.10.2")}, cuda="12.2", cudnn="9.1.0"))
    assert (found["nvcc"][0], found["cudnn-gpu"]) == ("failed", ("not run", "it needs nvcc to pass"))


def test_a_framework_must_find_every_gpu_but_only_one_instance_of_mig():
    run(WORKING_TORCH, [P4] * 4, frameworks=[TORCH])
    assert run.commands[-1].endswith("compute.py torch gpu 4")
    run(WORKING_TORCH, [P4, P4 | {"mig": True}], frameworks=[TORCH])
    assert run.commands[-1].endswith("compute.py torch gpu 1")


def listing(**counts):
    """As cuobjdump prints it. `sm_61=3` stands for three files of machine code, and `ptx_61=3` for PTX."""
    kinds = {"sm": ("ELF", "cubin"), "ptx": ("PTX", "ptx")}
    files = [(*kinds[kind], arch) for name, n in counts.items() for kind, arch in [name.split("_")] * n]
    return "".join(f"{kind} file {n:4}: lib.{n}.sm_{arch}.{end}\n" for n, (kind, end, arch) in enumerate(files))


@pytest.fixture
def code(tree):
    """The check of a wheel whose libraries, the largest first, get these answers from the node's cuobjdump."""

    def check(capability, libraries, **expected):
        for size, name in enumerate(reversed(libraries)):
            tree.write(f"/wheel/{name}", "x" * size)
        tools = [str(tree.write("/cuobjdump"))]
        wheel = TORCH | {"own_libraries": [f"{tree.root}/wheel/*.so*"]}
        given = {"frameworks": [wheel], "capabilities": [capability], "cuobjdumps": tools} | expected
        return run(WORKING_TORCH | libraries, **given)["torch-code"]

    return check


@pytest.mark.parametrize(
    ("capability", "counts", "status", "start"),
    [
        ("6.1", {"sm_50": 9, "sm_60": 9, "sm_70": 9}, "passed", "sm_60 in libown.so"),
        ("8.9", {"sm_80": 393, "sm_86": 393, "sm_89": 1}, "passed", "sm_86 in"),
        ("12.0", {"sm_100": 9, "sm_120": 9}, "passed", "sm_120 in"),
        ("9.0", {"sm_80": 9, "sm_90a": 9}, "passed", "sm_90a in"),
        ("10.3", {"sm_100f": 9}, "passed", "sm_100f in"),
        ("8.6", {"sm_70": 9, "ptx_70": 9}, "passed", "compute_70 (PTX"),
        ("6.0", {"sm_52": 9, "sm_61": 9}, "failed", "libown.so has no code for compute capability 6.0, only sm_52"),
        ("6.1", {"sm_70": 393, "ptx_90": 393, "ptx_52": 2}, "failed", "libown.so has no code"),
        ("10.0", {"sm_90a": 9, "ptx_90a": 9}, "failed", "libown.so has no code"),
    ],
)
def test_which_code_a_gpu_can_run(code, capability, counts, status, start):
    found = code(capability, {"libown.so": (0, listing(**counts))})
    assert (found["status"], found["detail"][: len(start)]) == (status, start)


def test_only_the_libraries_that_serve_every_gpu_count(code):
    libraries = {
        "libcublasLt.so.12": (0, listing(sm_90=9)),
        "libcufft.so.11": (0, listing(sm_52=1)),
        "libcpu.so": (255, "", "cuobjdump info    : File 'libcpu.so' does not contain device code"),
        "libown.so": (0, listing(sm_60=9, sm_90=9, sm_90a=1, ptx_90=9)),
        "libhopper.so": (0, listing(sm_90a=9)),
        "libnccl.so.2": (0, listing(sm_70=9)),
        "libcublas.so.12": (0, listing(sm_61=9)),
    }
    found = code("6.1", libraries)
    assert found["detail"] == "sm_60 in libown.so; sm_61 in cuBLAS"
    assert found["code"] == {"sass": ["6.0", "9.0"], "ptx": ["9.0"]}
    assert code("6.1", libraries, has_several_gpus=True)["detail"].startswith("NCCL has no code")


def test_a_cuobjdump_that_is_too_old_can_prove_code_but_not_its_absence(code):
    libraries = {"libown.so": (1, listing(sm_80=1), TOO_OLD)}
    asked_alone = {"=sm_70 ": (0, listing(sm_70=9))}
    assert code("7.5", asked_alone | libraries) == {
        "name": "torch-code",
        "status": "passed",
        "detail": "sm_70 in libown.so",
    }
    assert code("12.0", libraries)["status"] == "not run"


def test_without_cuobjdump_the_code_is_not_judged(code):
    found = code("6.1", {"libown.so": ()}, cuobjdumps=[])
    assert (found["status"], found["detail"]) == ("not run", "libown.so cannot be read: the node has no cuobjdump")


def in_bash(tree, **expected):
    """A session whose shell is real, and whose nvcc copies a source, which is a script, to the program."""
    nvcc = '#!/bin/sh\nuntil [ "$2" = -o ]; do shift; done; install "$1" "$3"\n'
    tree.write("/cuda/bin/nvcc", nvcc).chmod(0o755)

    def shell(command):
        path = f"{tree.root}/cuda/bin:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-c", command], cwd=tree.root, env={"PATH": path}, capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout, done.stderr)

    return Session(shell, NOTHING | {"nvcc": "nvcc", "cuda": "9.0"} | expected, [P4])


def test_samples_in_the_toolkits_old_layout_must_say_that_they_pass(tree):
    tree.write("/samples/1_Utilities/deviceQuery/deviceQuery.cpp", "#!/bin/sh\necho 'Result = PASS'; echo NOTE")
    tree.write("/samples/0_Simple/matrixMul/matrixMul.cu", "#!/bin/sh\necho 'Result = FAIL'")
    found = [(each["name"], each["status"]) for each in samples.cuda(in_bash(tree, samples=f"{tree.root}/samples"))]
    assert found == [("samples", "passed"), ("deviceQuery", "passed"), ("matrixMul", "failed")]


def test_mnist_cudnn_is_made_for_the_nodes_gpus_where_its_package_is(tree, monkeypatch):
    monkeypatch.setattr(samples, "CUDNN_SAMPLES", f"{tree.root}/v{{major}}")
    session = in_bash(tree, cudnn="7.1.4")
    assert list(samples.cudnn(session)) == []
    tree.write("/v7/mnistCUDNN/FreeImage/lib/libfreeimage.a")
    tree.write("/v7/mnistCUDNN/for_61.cu", "#!/bin/sh\necho 'Test passed!'")
    tree.write("/v7/mnistCUDNN/Makefile", "SMS ?= 30\nall:\n\t$(CUDA_PATH)/bin/nvcc for_$(SMS).cu -o mnistCUDNN\n")
    assert [each["detail"] for each in samples.cudnn(session)] == [f"built from {tree.root}/v7", "Test passed!"]


def benchmark(answers=WORKING_TORCH, nodes_gpus=(P4, P4), frameworks=(TORCH,), no_gpu=None, **wanted):
    figures = {"images_per_second": 170.0, "framework": "torch 2.7.1", "batch": 32, "data": "synthetic"}
    wanted = {"models": ["resnet-50"], "data": "", "gpus": None, "stack": {}} | wanted
    answers = {**answers, "benchmark.py": (0, json.dumps(figures), "a warning")}
    return run(answers, nodes_gpus, frameworks=frameworks, benchmark=wanted, no_gpu=no_gpu)["resnet-50"]


def test_a_benchmark_trains_on_all_gpus_unless_told_otherwise():
    assert benchmark()["detail"].startswith("170.0 images/s on 2 x Tesla P4 with torch 2.7.1")
    assert benchmark(gpus=1, data="/a b")["benchmark"]["gpus"] == ["Tesla P4"]
    assert run.commands[-1].endswith("torch-python benchmark.py torch gpu 1 resnet-50 --memory=7680 '--data=/a b'")


@pytest.mark.parametrize(
    ("given", "status", "reason"),
    [
        ({"no_gpu": {"status": "pending", "detail": "it waits for a reboot"}}, "pending", "reboot"),
        ({"answers": {"torch gpu": (1, "error: no GPU")} | WORKING_TORCH}, "not run", "it needs torch-gpu to pass"),
        ({"frameworks": []}, "not run", "gpuready_frameworks"),
        ({"nodes_gpus": [P4 | {"memory_used_mib": 6000}]}, "not run", "other programs hold 6000 MiB"),
        ({"gpus": 3}, "failed", "the node has 2"),
    ],
)
def test_a_benchmark_that_cannot_have_the_gpus_trains_nothing(given, status, reason):
    found = benchmark(**given)
    assert (found["status"], reason in found["detail"]) == (status, True)
    assert not any("benchmark.py" in command for command in run.commands)
