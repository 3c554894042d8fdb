"""The real state of a conda prefix, and the links that give a toolkit in one its conventional shape."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Any

from .probe.machine import Machine

# Only NVIDIA's packages are shown. The prefix's libstdc++, zlib and OpenCL loader must not hide the system's.
# cuda-cccl-impl has a second copy of headers that are shown from another package.
NVIDIA_PACKAGE = re.compile(r"cuda-(?!opencl|cccl-impl)|libcu(?!rl|ps)|libnpp|libnv|cudnn$|nccl$")
WRITTEN_BY_ROLE = ("nvcc", "nvcc.profile")
SHOWN = re.compile(r"(?:targets/[^/]+/)?(?P<folder>bin|include|lib|nvvm)/(?P<entry>[^/]+)")


def records(machine: Machine, prefix: str) -> list[dict[str, Any]]:
    found = []
    for path in machine.glob(f"{prefix}/conda-meta", "*.json"):
        # A record that was cut short is a package that is not installed.
        with suppress(ValueError):
            found.append(json.loads(machine.read(path) or ""))
    return found


def dependencies(specs: list[str]) -> list[str]:
    """Less the virtual packages, which stand for the system."""
    return [spec for spec in specs if not spec.startswith("__")]


def is_intact(machine: Machine, prefix: str, record: dict[str, Any]) -> bool:
    sizes = {
        entry["_path"]: entry.get("size_in_bytes")
        for entry in record.get("paths_data", {}).get("paths", ())
        if entry.get("path_type") == "hardlink"
    }
    return machine.has_files(prefix, ((path, sizes.get(path)) for path in record["files"]))


def links(prefix: str, record: dict[str, Any]) -> dict[str, str]:
    """What one package adds to the toolkit's directory, as paths in it and their targets."""
    found = {}
    # Sorted, so that what is under targets/ wins over conda's own links to it.
    for path in sorted(record["files"]) if NVIDIA_PACKAGE.match(record["name"]) else ():
        match = SHOWN.match(path)
        if not match or match["entry"] in WRITTEN_BY_ROLE or (match["folder"] == "bin" and path.startswith("targets")):
            continue
        if match["entry"] in ("stubs", "cmake") and not path.startswith("targets"):
            continue
        found[f"{match['folder'].replace('lib', 'lib64')}/{match['entry']}"] = f"{prefix}/{match.group()}"
    return found


def wrong_links(machine: Machine, toolkit: str, wanted: dict[str, str]) -> dict[str, str]:
    def is_right(path: str, target: str) -> bool:
        ours, theirs = machine.stat(f"{toolkit}/{path}"), machine.stat(target)
        return bool(ours and theirs and os.path.samestat(ours, theirs)) or machine.link(f"{toolkit}/{path}") == target

    return {path: target for path, target in wanted.items() if not is_right(path, target)}


def describe(machine: Machine, prefix: str, toolkit: str | None) -> dict[str, dict[str, Any]]:
    return {
        record["name"]: {
            "version": record["version"],
            "build": record["build"],
            "depends": dependencies(record["depends"]),
            "intact": is_intact(machine, prefix, record),
            "linked": not (toolkit and wrong_links(machine, toolkit, links(prefix, record))),
        }
        for record in records(machine, prefix)
    }
