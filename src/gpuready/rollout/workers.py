"""Run a job on another machine, through ansible-runner's transmit, worker and process."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible_runner.streaming import Processor, Transmitter

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError

from ..access import Access
from ..launching import ENVIRONMENT, HOST_KEY_CHECKING, Job, started


class Worker:
    """A `Launcher`. `command` starts `ansible-runner worker` where gpuready is installed and our paths are valid."""

    def __init__(self, command: str) -> None:
        try:
            self.command = shlex.split(command)
        except ValueError as error:
            raise InputError(f"A worker's command cannot be split into words: {error}.") from error
        if not self.command:
            raise InputError("A worker's command is empty.")

    def __call__(self, job: Job, handle: Callable[[dict[str, Any]], None]) -> int:
        endings: list[dict[str, Any]] = []
        with (
            tempfile.TemporaryDirectory(prefix="gpuready-") as sent,
            tempfile.TemporaryDirectory(prefix="gpuready-") as received,
            tempfile.TemporaryFile("w+", errors="replace") as errors,
        ):
            with started(self.command, job.cancel, stdin=subprocess.PIPE, stderr=errors) as (process, output):
                assert process.stdin
                # A worker that has not started says why on its standard error.
                with suppress(BrokenPipeError), process.stdin:
                    Transmitter(process.stdin, **_request(job, Path(sent))).run()
                Processor(
                    output,
                    private_data_dir=received,
                    quiet=True,
                    event_handler=handle,
                    status_handler=lambda status, runner_config: endings.append(status),
                ).run()
            for status in Path(received).glob("artifacts/rc"):
                return int(status.read_text())
            errors.seek(0)
            cause = errors.read()[-2000:].strip() or endings[-1].get("job_explanation", "")
        raise GpureadyError(f"The worker that {self.command[0]} starts has not finished its job. {cause}")


def _request(job: Job, folder: Path) -> dict[str, Any]:
    """The arguments of the worker's ansible-runner, and its files in `folder`."""
    (folder / "env").mkdir()
    (folder / "env/extravars").write_text(json.dumps(dict(job.variables), default=os.fspath), encoding="utf-8")
    access, prompts = _asking(job.access)
    with access.arguments(folder) as login:
        options = [f"--inventory={each}" for each in job.inventory] + [
            f"--extra-vars={each}" for each in job.extra_vars
        ]
        options += [*login, *["--check"] * job.check]
    options += ["--ask-pass"] * bool(job.access.connection_password)
    options += ["--ask-become-pass"] * bool(job.access.become_password)
    return {
        "private_data_dir": str(folder),
        "project_dir": os.getcwd(),
        "playbook": f"gpuready.stack.{job.playbook}",
        "cmdline": shlex.join(options),
        "limit": ",".join(job.limit) if isinstance(job.limit, tuple) else job.limit,
        "forks": job.forks,
        # Unless it is told otherwise, ansible-runner checks no host key.
        "envvars": {**ENVIRONMENT, HOST_KEY_CHECKING: os.environ.get(HOST_KEY_CHECKING, "true"), **job.environment},
        "passwords": prompts,
        "suppress_env_files": True,
        "fact_cache_type": "memory",
    }


def _asking(access: Access) -> tuple[Access, dict[str, str]]:
    """Passwords travel in the stream and are typed at Ansible's prompts, so that no disk has them."""
    prompts = {
        r"^SSH password:\s*$": access.connection_password,
        r"^BECOME password.*:\s*$": access.become_password,
        **{rf"^Vault password \({re.escape(label)}\):\s*$": each for label, each in access.vault_passwords.items()},
    }
    vault_ids = [*(f"{label}@prompt" for label in access.vault_passwords), *access.vault_ids]
    without = replace(access, vault_ids=vault_ids, vault_passwords={}, become_password=None, connection_password=None)
    return without, {prompt: password for prompt, password in prompts.items() if password}
