"""NVIDIA's own samples, of CUDA and of cuDNN."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from glob import glob

from . import FAILED, NOT_RUN, Check, check
from .session import Session

CUDNN_SAMPLES = "/usr/src/cudnn_samples_v{major}"
# With the libraries that each needs. The first is in every release. The last opens a window, so it is only built.
CHOSEN = {"deviceQuery": (), "matrixMul": (), "simpleGL": ("-lGL", "-lGLU", "-lglut")}
PASS_LINE = "Result = PASS"


def cuda(session: Session) -> Iterator[Check]:
    """nvcc is called directly, as the samples' own build files differ by release and compile for every GPU."""
    if not (tree := session.expected["samples"]):
        return
    sources = {name: source for name in CHOSEN if (source := _source(tree, name))}
    if "deviceQuery" not in sources:
        yield check("samples", FAILED, f"{tree} has no deviceQuery")
        return
    headers = [f"-I{tree}/{folder}" for folder in ("Common", "common/inc")]
    builds = [session.nvcc(*headers, source, "-o", name, *CHOSEN[name]) for name, source in sources.items()]
    done = shlex.join(["echo", f"built {', '.join(sources)} from {os.path.realpath(tree)}"])
    built = session.attempt("samples", " && ".join([*builds, done]))
    yield built
    for name in sources:
        if not CHOSEN[name]:
            yield session.on_gpus(name, _telling(name, PASS_LINE), built, PASS_LINE)


def _source(tree: str, name: str) -> str | None:
    found = (path for depth in ("*", "*/*") for path in sorted(glob(f"{tree}/{depth}/{name}/{name}.c[up]*")))
    return next(found, None)


def _telling(program: str, line: str) -> str:
    """Run a program, and end with the line by which it says that all went well."""
    return f"./{program} > {program}.log && grep -o {shlex.quote(line)} {program}.log || ! cat {program}.log"


def cudnn(session: Session) -> Iterator[Check]:
    """As the guide does it: copy, make and run."""
    expected = session.expected
    tree = CUDNN_SAMPLES.format(major=(expected["cudnn"] or "").partition(".")[0])
    if not os.path.isdir(f"{tree}/mnistCUDNN"):
        return
    if not os.path.exists(f"{tree}/mnistCUDNN/Makefile"):
        yield check("mnistCUDNN", NOT_RUN, f"{tree}/mnistCUDNN has no Makefile")
        return
    if not (os.path.isdir(f"{tree}/mnistCUDNN/FreeImage/lib") or os.path.exists("/usr/include/FreeImage.h")):
        yield check("mnistCUDNN", NOT_RUN, "it needs FreeImage: install libfreeimage-dev or freeimage-devel")
        return
    toolkit = f'CUDA_PATH="$(dirname "$(dirname "$(command -v {shlex.quote(expected["nvcc"])})")")"'
    architectures = shlex.quote("SMS=" + " ".join(session.targets)) if session.targets else ""
    folder = "cudnn-samples/mnistCUDNN"
    # Its Makefile succeeds even when it has skipped the sample.
    make = f"cp -rL {tree} cudnn-samples && make -C {folder} {toolkit} {architectures} && test -x {folder}/mnistCUDNN"
    built = session.attempt("mnistCUDNN", f"{make} && echo built from {tree}")
    yield built
    yield session.on_gpus("mnistCUDNN-gpu", f"cd {folder} && {_telling('mnistCUDNN', 'Test passed!')}", built)
