"""One node's part in an all-reduce across nodes. Starting is apart from finishing, as all must run at once."""

from __future__ import annotations

import shlex
from typing import Any

from . import NOT_RUN, PASSED, Check, check
from .session import TIME_LIMIT, Session

NAME = "all-reduce"


def build(session: Session) -> Check:
    """It has `gpus` if the node can take part."""
    expected = session.expected
    if not (expected["cuda"] and expected["nccl"]) or expected["nccl"].startswith("1."):
        return check(NAME, NOT_RUN, "it needs the toolkit, and NCCL 2 or later")
    built = session.attempt(NAME, session.nvcc("all_reduce.cu", "-o", "all_reduce", "-lnccl"))
    if built["status"] != PASSED:
        return built
    if any(gpu["mig"] for gpu in session.gpus):
        return check(NAME, NOT_RUN, "NCCL does not work on MIG instances")
    return session.obstacle(NAME, built) or {**built, "gpus": session.gpu_count}


def start(session: Session, place: dict[str, Any]) -> None:
    program = shlex.join(["./all_reduce", *(str(place[key]) for key in ("first_rank", "gpus", "ranks"))])
    settings = f"NCCL_COMM_ID={shlex.quote(place['address'])} NCCL_DEBUG=${{NCCL_DEBUG:-WARN}}"
    script = f"{settings} timeout -k 10 {TIME_LIMIT} {program} > output 2> errors; echo $? > status~; mv status~ status"
    session.shell(f"unset CUDA_VISIBLE_DEVICES; setsid sh -c {shlex.quote(script)} < /dev/null > /dev/null 2>&1 &")


def finish(session: Session) -> Check:
    # NCCL may log after the program's own last line.
    report = "cat output errors >&2; grep '^summed' output; exit $(cat status)"
    return session.attempt(NAME, f"until [ -e status ]; do sleep 0.5; done; {report}", "summed correctly")
