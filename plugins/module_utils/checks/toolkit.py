"""The toolkit with CUPTI, cuDNN and NCCL, and the build tools that must find it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..probe.machine import natural
from . import NOT_RUN, Check, check
from .session import Session

LIBRARIES = {"cudnn": "cuDNN", "nccl": "NCCL"}
# Each check, what the stack must have for it, and stack.cu's name for it.
ON_GPUS = (
    ("devices", "cuda", "devices"),
    ("cuda-kernel", "cuda", "cuda"),
    ("cupti-gpu", "cupti", "cupti"),
    ("cudnn-gpu", "cudnn", "cudnn"),
    ("nccl-gpu", "nccl", "nccl"),
)
FIRST_TO_IGNORE_ALL_SETTINGS = "0.17"


def nvcc(session: Session) -> Iterator[Check]:
    expected = session.expected
    if not expected["cuda"]:
        return
    linked = [name for name in (*LIBRARIES, "cupti") if expected[name]]
    flags = [flag for name in linked for flag in (f"-DWITH_{name.upper()}", f"-l{name}")]
    build = session.nvcc("stack.cu", "-o", "stack", *flags)
    built_for = "".join(f", sm_{each}" for each in session.targets)
    versions = [f"{title} {expected[name]}" for name, title in {"cuda": "CUDA", **LIBRARIES}.items() if expected[name]]
    built = session.attempt("nvcc", f'{build} && found=$(./stack versions) && echo "$found{built_for}"', *versions)
    yield built
    for name, part, task in ON_GPUS:
        if expected[part]:
            yield session.on_gpus(name, f"./stack {task} {session.gpu_count}", built)


def cmake(session: Session) -> Iterator[Check]:
    expected = session.expected
    if not expected["cuda"] or expected["nvcc"] != "nvcc":
        return
    if expected["old_cmake"]:
        yield check("cmake", NOT_RUN, f"CMake {expected['old_cmake']} is too old to be told the GPUs' architectures")
        return
    architectures = shlex.quote("-DCMAKE_CUDA_ARCHITECTURES=" + ";".join(session.targets)) if session.targets else ""
    command = f"cmake -S . -B cmake-out {architectures} && cmake --build cmake-out && cmake-out/toolkit"
    yield session.attempt("cmake", command, f"CUDAToolkit {expected['cuda']}")


def bazel(session: Session) -> Iterator[Check]:
    expected = session.expected
    if not (version := expected["bazel"]):
        return
    is_old = natural(version) < natural(FIRST_TO_IGNORE_ALL_SETTINGS)
    start = "bazel --batch " + ("--nomaster_bazelrc --bazelrc=/dev/null" if is_old else "--ignore_all_rc_files")
    label = r"sed -n 's/^Build label: \([0-9.]*\).*/Bazel \1/p'"
    yield session.attempt("bazel", f"{start} version | {label}", f"Bazel {version}")
    if expected["cuda"] and expected["bazel_needs_registry"]:
        detail = f"Bazel {version} fetches its rules from its online registry, which checks do not contact"
        yield check("bazel-nvcc", NOT_RUN, detail)
    elif expected["cuda"]:
        offline = "--noenable_bzlmod" if version.startswith("7.") else ""
        compiler = f'--define=nvcc="$(command -v {shlex.quote(expected["nvcc"])})" --define=standard={session.standard}'
        command = f"{start} build {offline} {compiler} //:versions && bazel-bin/stack versions"
        yield session.attempt("bazel-nvcc", command, f"CUDA {expected['cuda']}")
