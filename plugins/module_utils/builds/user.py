"""The unprivileged user that builds."""

from __future__ import annotations

import os
import pwd
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from ..commands import StepError
from ..probe.machine import Machine, find
from . import store

NICENESS = 10


class User:
    def __init__(self) -> None:
        account = pwd.getpwnam(store.USER)
        self.uid, self.gid = account.pw_uid, account.pw_gid

    def give(self, folder: str) -> None:
        """Make a directory that is the user's. One that is there already must be so too."""
        if not os.path.lexists(folder):
            os.makedirs(folder, 0o700)
            os.chown(folder, self.uid, self.gid, follow_symlinks=False)
        elif os.path.islink(folder) or os.stat(folder).st_uid != self.uid:
            raise StepError(f"{folder} is there already, and is not a directory of {store.USER}. Move it aside.")

    def run(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        log: IO[bytes],
        folder: str = "/",
        text: str = "",
        output: IO[bytes] | None = None,
    ) -> None:
        """Root does not so much as enter the user's directories: the user does."""

        def become() -> None:
            os.setgroups([])
            os.setgid(self.gid)
            os.setuid(self.uid)
            os.nice(NICENESS)

        status = subprocess.run(
            ["/bin/sh", "-c", 'cd "$1" && shift && exec "$@"', "sh", folder, *argv],
            input=text.encode(),
            stdout=output or log,
            stderr=log,
            env=environment,
            preexec_fn=become,
            start_new_session=True,
        ).returncode
        if status:
            ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            raise StepError(f"{os.path.basename(argv[0])} {ending}")

    def end_processes(self) -> None:
        """Bazel's server, for one, outlives its step."""
        while found := self._processes():
            for process in found:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            time.sleep(0.1)

    def _processes(self) -> list[int]:
        """Less those in containers, where the same number is another user, and those that are dead already."""
        machine = Machine()
        statuses = {int(name): machine.read(f"/proc/{name}/status") for name in os.listdir("/proc") if name.isdigit()}
        return [
            process
            for process, status in statuses.items()
            if find(r"^Uid:\t(\d+)", status) == str(self.uid) and not find(r"^(NSpid:\t\d+\t|State:\tZ)", status)
        ]
