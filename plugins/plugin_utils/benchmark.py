"""What a node is to train, and whether it was slower at that than its twins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from ..module_utils.checks import FAILED, Check
from .errors import InputError
from .settings import Settings
from .solver import Stack

# Sound GPUs of one model differ by several percent, and the smallest network mostly times the processor.
TOLERANCE = 0.15
ALIKE_IN = ("model", "gpus", "framework", "batch", "data", "stack")


def wanted(settings: Settings, stack: Stack) -> dict[str, Any] | None:
    if not settings.benchmark:
        return None
    if settings.benchmark_data and not settings.benchmark_data.startswith("/"):
        raise InputError(f"gpuready_benchmark_data: {settings.benchmark_data!r} is not an absolute path on the nodes.")
    return {
        "models": list(settings.benchmark),
        "data": settings.benchmark_data,
        "gpus": settings.benchmark_gpus,
        "stack": {layer: stack[layer].shown for layer in ("driver", "cuda", "cudnn", "nccl") if layer in stack},
    }


def figures(checks: Sequence[Check]) -> list[dict[str, Any]]:
    return [each["benchmark"] for each in checks if "benchmark" in each]


def compared(checks: Sequence[Check], others: Sequence[Mapping[str, Any]]) -> list[Check]:
    """`others` are the figures of the other nodes."""
    return [_compared(each, others) if "benchmark" in each else each for each in checks]


def _compared(check: Check, others: Sequence[Mapping[str, Any]]) -> Check:
    own = check["benchmark"]
    speeds = [other["images_per_second"] for other in others if all(other[key] == own[key] for key in ALIKE_IN)]
    usual = median(speeds) if speeds else None
    shortfall = 1 - own["images_per_second"] / usual if usual else 0
    is_slow = shortfall > TOLERANCE
    if is_slow:
        verdict = f"slow: {shortfall:.0%} below the {usual:.1f} of its {len(speeds)} twin(s)"
    else:
        verdict = f"its {len(speeds)} twin(s) reach {usual:.1f}" if speeds else "it has no twin in this run"
    return {
        **check,
        "status": FAILED if is_slow else check["status"],
        "detail": f"{check['detail']}; {verdict}",
        "benchmark": {**own, "twins": len(speeds), "twins_images_per_second": usual, "slow": is_slow},
    }
