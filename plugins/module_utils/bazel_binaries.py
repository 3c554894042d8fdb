"""A Bazel as its makers release it: one program, and beside it a record of the file that it came from."""

from __future__ import annotations

import os
import shutil
import stat
import zipfile
from typing import Any

from . import records
from .probe.machine import Machine

PROGRAM, RECORD = "bazel", "release.json"
# An installer is a script with a zip archive after it. Running it would want a JDK that Bazel itself does not.
INSTALLER_ENDING, IN_INSTALLER = ".sh", "bazel-real"


def describe(machine: Machine, record_path: str, record: dict[str, Any]) -> dict[str, Any]:
    found = machine.stat(os.path.join(os.path.dirname(record_path), PROGRAM))
    is_intact = bool(found and found.st_size == record.get("size") and found.st_mode & stat.S_IXOTH)
    return {"sha256": record.get("sha256"), "intact": is_intact}


def install(file: str, sha256: str, home: str) -> None:
    """Renamed into place, since the program that it replaces may be running."""
    program = os.path.join(home, PROGRAM)
    draft = f"{program}~"
    os.makedirs(home, exist_ok=True)
    if file.endswith(INSTALLER_ENDING):
        with zipfile.ZipFile(file) as installer, installer.open(IN_INSTALLER) as packed, open(draft, "wb") as target:
            shutil.copyfileobj(packed, target)
    else:
        shutil.copyfile(file, draft)
    os.chmod(draft, 0o755)
    os.replace(draft, program)
    records.write(os.path.join(home, RECORD), {"sha256": sha256, "size": os.path.getsize(program)})
