"""Carry out the order for a build, from its source to its result. plugin_utils/builds/order.py writes the order."""

from __future__ import annotations

import os
import time
from typing import IO, Any

from .. import records, removal
from ..commands import StepError
from ..probe.machine import Machine
from . import results, store
from .user import User

WRITE_FILE = 'mkdir -p "$(dirname "$1")" && cat > "$1" && chmod +x "$1"'


class Work:
    """Root keeps the log and the records, and the user does the rest."""

    def __init__(self, order: dict[str, Any]) -> None:
        self.order, self.build, self.user = order, order["build"], User()
        self.folder, self.workshop = store.folder(self.build), order["record"]["workshop"]
        self.log = f"{self.folder}/{store.LOG}"
        self._progress: dict[str, Any] = {"started": time.time(), "step": "preparing", "offset": 0}

    def prepare(self) -> None:
        """What can go wrong at once, before the build leaves its caller."""
        self.user.end_processes()
        self._clear_abandoned()
        os.makedirs(self.folder, exist_ok=True)
        records.write(f"{self.folder}/{store.RECORD}", self.order["record"])
        self.user.give(self.workshop)
        for cache in self.order["caches"]:
            if not os.path.exists(cache):
                self.user.give(cache)
        tree = f"{self.folder}/{store.TREE}"
        if self.order["is_tree"]:
            # One that is root's is what is left of an earlier result.
            is_spoilt = os.path.exists(tree) and os.stat(tree).st_uid != self.user.uid
            removal.delete([f"{self.folder}/{store.TREE_FILES}", *[tree] * is_spoilt])
            self.user.give(tree)
        os.close(os.open(self.log, os.O_CREAT | os.O_WRONLY, 0o600))
        self._note(offset=os.path.getsize(self.log))

    def run(self) -> None:
        try:
            with open(self.log, "ab", buffering=0) as log:
                self._steps(log)
                self.user.end_processes()
                file = self._collect(log)
            results.keep(self.build, self.order["record"], file)
        except Exception as error:  # Nobody else is there to hear of it.
            self.user.end_processes()
            self._note(error=str(error) or repr(error))
        else:
            removal.delete([self.workshop, f"{self.folder}/{store.SOURCE}"])

    def _steps(self, log: IO[bytes]) -> None:
        steps = self.order["steps"]
        for number, step in enumerate(steps, 1):
            title = f"step {number} of {len(steps)}, {step['title']}"
            log.write(f"==> {time.strftime('%F %T')} {title}\n".encode())
            self._note(step=title, offset=os.path.getsize(self.log))
            environment = {**self.order["environment"], **step["environment"]}
            for path, text in step["files"].items():
                write = ["sh", "-c", WRITE_FILE, "sh", os.path.join(step["folder"], path)]
                self.user.run(write, environment, log, text=text)
            if step["argv"]:
                self.user.run(step["argv"], environment, log, step["folder"])

    def _collect(self, log: IO[bytes]) -> str:
        """The user reads the result out to root, so that a link in its place gives away nothing."""
        self._note(step="collecting the result", offset=os.path.getsize(self.log))
        if self.order["is_tree"]:
            name = store.TREE_ARCHIVE
            folder, argv = f"{self.folder}/{store.TREE}", ["tar", "--hard-dereference", "-czf", "-", "."]
        else:
            folder = self.order["output"]
            wheels = [
                each for each in os.listdir(folder) if each.endswith(".whl") and store.RESULT_NAME.fullmatch(each)
            ]
            if len(wheels) != 1:
                raise StepError(f"{folder} has {len(wheels)} wheels, and should have one")
            name, argv = wheels[0], ["cat", wheels[0]]
        with open(f"{self.folder}/{name}", "wb") as file:
            self.user.run(argv, self.order["environment"], log, folder, output=file)
            os.fsync(file.fileno())
        return name

    def _clear_abandoned(self) -> None:
        """This framework's other builds that never finished, which may take many gigabytes."""
        machine = Machine()
        for other in store.names(machine):
            record = store.read(machine, other)
            if other != self.build and record.get("name") == self.order["record"]["name"] and "result" not in record:
                removal.delete([record["workshop"], store.folder(other)])

    def _note(self, **news: Any) -> None:
        self._progress.update(news)
        records.write(f"{self.folder}/{store.PROGRESS}", self._progress)
