"""The controller's cache of what the builders have built. docs/source-builds.md describes its format."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...module_utils.builds.store import RESULT_NAME
from ..errors import GpureadyError
from ..hashes import sha256
from ..memo import Memo
from .job import Job

FORMAT = 1
ENTRY = "entry.json"


@dataclass(frozen=True)
class Entry:
    key: str
    revision: str
    inputs: dict[str, Any]  # for the reader
    capabilities: list[str]
    builder: str
    file: str
    sha256: str


class Cache:
    def __init__(self, folder: str, builders: Collection[str], memo: Memo) -> None:
        self.folder, self.builders, self.memo = Path(folder).expanduser().absolute(), builders, memo

    def find(self, job: Job, capabilities: Collection[str]) -> Entry | None:
        """The smallest that is whole, is from one of this inventory's builders, and has these capabilities."""
        folders = self.folder.glob(f"{job.build_for([])}*") if self.builders else ()
        entries = sorted(filter(None, map(_read, sorted(folders))), key=lambda each: len(each.capabilities))
        fitting = (each for each in entries if each.key == job.key and {*capabilities} <= {*each.capabilities})
        return next((each for each in fitting if each.builder in self.builders and self._is_whole(job, each)), None)

    def path(self, job: Job, entry: Entry) -> Path:
        return self.folder / job.build_for(entry.capabilities) / entry.file

    def add(self, job: Job, entry: Entry, fetch: Callable[[str], None]) -> None:
        """Of the entry, the builder has chosen only the file's name and content."""
        if not RESULT_NAME.fullmatch(entry.file):
            raise GpureadyError(f"{entry.file!r} is not the name of a build's result, so it is not cached.")
        place = self.path(job, entry).parent
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".incoming-", dir=self.folder) as incoming:
                draft = Path(incoming, "entry")
                draft.mkdir()
                fetch(str(draft / entry.file))
                if sha256(draft / entry.file) != entry.sha256:
                    raise GpureadyError(
                        f"{entry.file} did not arrive as {entry.builder} built it, so it is not cached."
                    )
                os.chmod(draft / entry.file, 0o644)
                (draft / ENTRY).write_text(json.dumps({"format": FORMAT, **asdict(entry)}, indent=2) + "\n")
                shutil.rmtree(place, ignore_errors=True)
                draft.rename(place)
        except OSError as error:
            raise GpureadyError(f"Cannot write to gpuready_build_cache, {self.folder}: {error.strerror}.") from error

    def _is_whole(self, job: Job, entry: Entry) -> bool:
        path = self.path(job, entry)
        try:
            state = path.stat()
            found = self.memo(("sha256", path, state.st_ino, state.st_mtime_ns), lambda: sha256(path))
        except OSError:
            return False
        return found == entry.sha256


def _read(folder: Path) -> Entry | None:
    """One that is damaged, or is of a later format, is as good as none."""
    try:
        fields = json.loads((folder / ENTRY).read_bytes())
        entry = Entry(**{key: value for key, value in fields.items() if key != "format"})
        is_sound = RESULT_NAME.fullmatch(entry.file) and folder.name.endswith("-".join(entry.capabilities))
        return entry if fields["format"] == FORMAT and is_sound else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None
