"""Give the nodes of an all-reduce their ranks."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

PORT = 29517


def places(gpus: Mapping[str, int], addresses: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """By host. They meet at the first, which listens; with fewer than two there is nothing to do."""
    if len(gpus) < 2:
        return {}
    address = addresses[next(iter(gpus))]
    common = {"ranks": sum(gpus.values()), "address": f"[{address}]:{PORT}" if ":" in address else f"{address}:{PORT}"}
    firsts = accumulate(gpus.values(), initial=0)
    return {
        host: {**common, "first_rank": first, "gpus": gpus[host]} for host, first in zip(gpus, firsts, strict=False)
    }
