"""The disk, memory and processors that a build can have."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Iterator
from pathlib import PurePosixPath

from ..probe.machine import Machine, find

CGROUPS = "/sys/fs/cgroup"


def measure(machine: Machine, directory: str) -> dict[str, int]:
    nearest = next(each for each in _upwards(directory) if machine.exists(each))
    available = int(find(r"^MemAvailable: +(\d+)", machine.read("/proc/meminfo")) or 0) << 10
    return {
        "disk_mb": shutil.disk_usage(machine.local(nearest)).free >> 20,
        "memory_mb": min([available, *_memory_limits(machine)]) >> 20,
        "processors": min([len(os.sched_getaffinity(0)), *_processor_limits(machine)]),
    }


def _memory_limits(machine: Machine) -> Iterator[int]:
    for group in _groups(machine, "memory"):
        limit = machine.line(f"{group}/memory.max") or machine.line(f"{group}/memory.limit_in_bytes")
        if limit.isdigit():
            yield int(limit)


def _processor_limits(machine: Machine) -> Iterator[int]:
    for group in _groups(machine, "cpu"):
        first_version = [machine.line(f"{group}/cpu.cfs_{name}_us") for name in ("quota", "period")]
        quota, period = machine.line(f"{group}/cpu.max").split() or first_version
        if quota.isdigit():
            yield math.ceil(int(quota) / int(period))


def _groups(machine: Machine, controller: str) -> Iterator[str]:
    """The directories of this process's control groups, of either version, and of those above them."""
    for line in machine.line("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            yield from (f"{CGROUPS}/{controllers}{each}" for each in _upwards(path))


def _upwards(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]
