"""What a rollout has done and is about to do, one JSON object to a line. docs/rollout.md describes the format."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from ansible_collections.gpuready.stack.plugins.module_utils.rollout import states
from ansible_collections.gpuready.stack.plugins.module_utils.rollout.claim import MOST_REPLACED, Run
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.run import new_run

FORMAT = 1
DEFAULT = "gpuready-rollout.jsonl"
INTERRUPTED = "interrupted"
Line = dict[str, Any]


def read(path: str | os.PathLike[str]) -> list[Line]:
    try:
        return _parse(Path(path).read_bytes(), path)
    except OSError as error:
        raise InputError(f"Cannot read the journal {path}: {error.strerror}.") from error


def _parse(content: bytes, path: object) -> list[Line]:
    """A line that a crash has cut short was not acted on, so it does not count."""
    lines = []
    for number, text in enumerate(content.split(b"\n")[:-1], 1):
        try:
            line = dict(json.loads(text))
            if (line["event"] == "start" or number == 1) and line["format"] > FORMAT:
                raise InputError(f"{path} was written by a later gpuready. Upgrade this one.")
            if line["event"] == "node" and not (isinstance(line["node"], str) and line["state"] in states.ALL):
                raise ValueError("no such state")
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a rollout's journal, or its line {number} is damaged.") from error
        lines.append(line)
    if content and not lines:
        raise InputError(f"{path} is not a rollout's journal.")
    return lines


class Journal:
    """`nodes` has all that the lines say of each node. Without a file, nothing is kept."""

    def __init__(self, file: IO[bytes] | None, lines: list[Line], replaces: list[str]) -> None:
        self._file = file
        self.run: Run = new_run(replaces[-MOST_REPLACED:])
        self.nodes: dict[str, Line] = {}
        for line in (each for each in lines if each["event"] == "node"):
            self.nodes.setdefault(line["node"], {}).update(line)
        self._write("start", format=FORMAT, **asdict(self.run))

    def note(self, node: str, state: str, **news: Any) -> None:
        self.nodes.setdefault(node, {}).update(self._write("node", node=node, state=state, **news))

    def end(self, result: str, detail: str) -> None:
        self._write("end", result=result, detail=detail)

    def _write(self, event: str, **content: Any) -> Line:
        line = {"time": round(time.time(), 3), "event": event, **content}
        if self._file:
            try:
                self._file.write(json.dumps(line).encode() + b"\n")
                self._file.flush()
                os.fsync(self._file.fileno())
            except OSError as error:
                # Another line would follow a torn one.
                self._file = None
                raise GpureadyError(f"Cannot write the journal: {error.strerror}. Mend that, and resume.") from error
        return line


def rehearsal(path: Path, resume: bool) -> Journal:
    lines = read(path) if resume or path.exists() else []
    return Journal(None, lines * resume, _runs(lines))


@contextmanager
def opened(path: Path, resume: bool) -> Iterator[Journal]:
    """A new rollout sets the journal of the one before aside, if that has ended, and takes over its claims."""
    if resume and not path.exists():
        raise InputError(f"There is no journal {path} to go on with.")
    try:
        file = path.open("a+b")
    except OSError as error:
        raise InputError(f"Cannot write the journal {path}: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise GpureadyError(f"The rollout of {path} is still running.") from error
        file.seek(0)
        content = file.read()
        lines = _parse(content, path)
        if lines and not resume:
            if lines[-1]["event"] != "end" or lines[-1].get("result") == INTERRUPTED:
                raise GpureadyError(f"The rollout of {path} has not ended. Finish it with --resume, or with --abort.")
            started = time.strftime("%Y%m%d-%H%M%S", time.gmtime(lines[0]["time"]))
            path.with_stem(f"{path.stem}-{started}").write_bytes(content)
        file.truncate(content.rfind(b"\n") + 1 if resume else 0)
        yield Journal(file, lines * resume, _runs(lines))


def _runs(lines: list[Line]) -> list[str]:
    starts = [line for line in lines if line["event"] == "start"]
    return [*starts[-1].get("replaces", ()), starts[-1].get("id", "")] if starts else []
