"""The source builds that a node has: a folder each, with its record, its log and its result."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any

from .. import layout, records
from ..probe.machine import Machine

HOME = f"{layout.HOME}/builds"
USER = "gpuready-build"
# In a build's folder, all root's. Only TREE is the user's, and only until the build ends.
RECORD, PROGRESS, LOG, SOURCE = "build.json", "progress.json", "build.log", "source.tar"
TREE, TREE_ARCHIVE, TREE_FILES = "tree", "tree.tar.gz", "files.json"
# In an environment, the link to the folder of the build that it is made from.
LINK = "build"
IDENTITY = ("asked", "key", "revision", "capabilities")
RESULT_NAME = re.compile(rf"\w[\w.]*-\d[\w.+!]*(-\w[\w.]*){{3,4}}\.whl|{re.escape(TREE_ARCHIVE)}", re.ASCII)


def folder(build: str) -> str:
    return f"{HOME}/{build}"


def read(machine: Machine, build: str, name: str = RECORD) -> dict[str, Any]:
    """A damaged record is a build that has to be made again."""
    with suppress(records.RecordError):
        return records.read(machine, f"{folder(build)}/{name}")
    return {}


def names(machine: Machine) -> list[str]:
    return [os.path.basename(os.path.dirname(path)) for path in machine.glob(HOME, f"*/{RECORD}")]


def has_result(machine: Machine, build: str) -> bool:
    result = read(machine, build).get("result")
    found = result and machine.stat(f"{folder(build)}/{result['file']}")
    return bool(result and found and found.st_size == result["size"])


def has_tree(machine: Machine, build: str) -> bool:
    files = read(machine, build, TREE_FILES).get("files")
    return bool(files and machine.has_files(f"{folder(build)}/{TREE}", files.items()))


def describe(machine: Machine) -> dict[str, Any]:
    found = {
        build: {
            **{key: record[key] for key in IDENTITY},
            "result": record.get("result"),
            "has_result": has_result(machine, build),
            "has_tree": has_tree(machine, build),
            "has_failed": "error" in read(machine, build, PROGRESS),
        }
        for build in names(machine)
        if (record := read(machine, build)).keys() >= {*IDENTITY}
    }
    links = machine.glob(layout.ENVIRONMENTS, f"*-*/{LINK}")
    made_from = {os.path.dirname(path): os.path.basename(machine.link(path) or "") for path in links}
    return {
        "folders": found,
        "environments": {path: build for path, build in made_from.items() if build in found},
        "has_user": f"\n{USER}:" in (machine.read("/etc/passwd") or ""),
    }
