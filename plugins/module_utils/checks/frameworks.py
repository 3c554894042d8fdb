"""Each framework's small computation, and Keras's short training, first on the CPU and then on the GPUs."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import Any

from . import Check
from .session import Session


def computation(session: Session, framework: dict[str, Any]) -> Iterator[Check]:
    name, version = framework["name"], framework["version"]
    program = "th compute.lua" if name == "torch7" else f"{name}-python compute.py {name}"
    capabilities = shlex.join(session.expected["capabilities"])
    on_cpu = session.attempt(name, f"{program} cpu 1 {capabilities}", f"{name} {version}" if version else "computes")
    yield on_cpu
    yield session.on_gpus(f"{name}-gpu", f"{program} gpu {session.gpu_count}", on_cpu, "computes")


def keras(session: Session) -> Iterator[Check]:
    """`keras` of what is expected names the package that has it: itself, or TensorFlow."""
    if name := session.expected["keras"]:
        program = f"{name}-python learn.py {name}"
        on_cpu = session.attempt("keras", f"{program} cpu 1", "the loss fell")
        yield on_cpu
        yield session.on_gpus("keras-gpu", f"{program} gpu {session.gpu_count}", on_cpu, "the loss fell")
