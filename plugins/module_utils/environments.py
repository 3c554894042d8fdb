"""The real state of a framework's virtual environment."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from typing import Any

from .probe.machine import Machine

# What the environment was made from. Kept in it, so that a repair installs the same versions.
REQUIREMENTS = "requirements.txt"
ADDED = "# added: "
PIN = re.compile(r"^([\w.-]+)(?:==| @ file://\S*/[^/\s-]+-(?=[^/\s]+\.whl))([^\s-]+)", re.MULTILINE)
# What the role writes into an environment.
KERNEL = "kernel/kernel.json"
STARTUP = "gpuready_startup"
# From this Python on, the frameworks and all that they need have wheels.
FIRST_WITH_WHEELS = (3, 10)
FIRST_FOR_UV = (3, 7)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def pins(requirements: str) -> dict[str, str]:
    """Of the lines NAME==VERSION, and of those that name a wheel on the node."""
    return {canonical(name): version for name, version in PIN.findall(requirements)}


def added(requirements: str) -> list[str]:
    return re.findall(f"^{ADDED}(.*)", requirements, re.MULTILINE)


def site_packages(path: str, python: str) -> str:
    return f"{path}/lib/python{python}/site-packages"


def tools(python: str) -> tuple[str, ...]:
    """What an old Python's environment needs before the rest: the means to build source archives, and to install."""
    release = tuple(map(int, python.split(".")))
    return ("setuptools", "wheel") * (release < FIRST_WITH_WHEELS) + ("pip",) * (release < FIRST_FOR_UV)


def distributions(machine: Machine, path: str) -> Iterator[tuple[str, str, str]]:
    """The name, version and folder of metadata of each."""
    for info in machine.glob(path, "lib/python*/site-packages/*.dist-info"):
        name, _, version = os.path.basename(info)[: -len(".dist-info")].partition("-")
        yield canonical(name), version, info


def describe(machine: Machine, path: str) -> dict[str, Any]:
    installed, damaged = {}, []
    for name, version, info in distributions(machine, path):
        installed[name] = version
        rows = [row for row in csv.reader((machine.read(f"{info}/RECORD") or "").splitlines()) if len(row) == 3]
        files = ((file, int(size) if size.isdigit() else None) for file, _, size in rows)
        if not rows or not machine.has_files(os.path.dirname(info), files):
            damaged.append(name)
    listing = machine.read(f"{path}/{REQUIREMENTS}") or ""
    required = pins(listing)
    # virtualenv, which Python 2 gets, writes the second.
    is_virtual = machine.exists(f"{path}/pyvenv.cfg") or machine.glob(path, "lib/python*/orig-prefix.txt")
    return {
        "python": bool(is_virtual) and all(machine.exists(f"{path}/bin/{each}") for each in ("python", "activate")),
        "added": added(listing),
        "required": required,
        "installed": installed,
        "damaged": sorted(name for name in required if name in damaged or name not in installed),
    }


def index_settings(index: str | None, first_index: str | None) -> dict[str, str]:
    """The indexes as uv's environment variables, which unlike its options stay out of the process list."""
    return {name: url for name, url in (("UV_DEFAULT_INDEX", index), ("UV_INDEX", first_index)) if url}
