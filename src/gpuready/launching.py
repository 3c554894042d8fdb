"""Run one playbook on this machine, with ansible-runner. A `Fleet` can be given another `Launcher`."""

from __future__ import annotations

import codecs
import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError

from .access import Access

PLAYBOOKS = catalog.BUILT_IN.parent / "playbooks"
ENVIRONMENT = {
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_NOCOLOR": "true",
    # ansible-runner empties a longer result, and a plan with every hash in it can pass its default.
    "MAX_EVENT_RES": "100000000",
}
HOST_KEY_CHECKING = "ANSIBLE_HOST_KEY_CHECKING"
CANCEL_POLL = 0.2


@dataclass(frozen=True)
class Job:
    """One run of Ansible."""

    playbook: str  # the name of one of the collection's, without .yml
    inventory: Sequence[str]
    limit: str | tuple[str, ...] | None = None  # a pattern, or the hosts' names
    extra_vars: Sequence[str] = field(default=(), repr=False)
    variables: Mapping[str, Any] = field(default_factory=dict, repr=False)  # these beat extra_vars
    access: Access = field(default_factory=Access)
    forks: int | None = None
    check: bool = False
    environment: Mapping[str, str] = field(default_factory=dict)
    cancel: threading.Event | None = None  # once it is set, Ansible is stopped

    @contextmanager
    def arguments(self, folder: Path) -> Iterator[list[str]]:
        """ansible-playbook's options. What is too long or too private for a command line goes into `folder`."""
        limit, variables = self.limit, folder / "variables.json"
        if isinstance(limit, tuple):
            (folder / "hosts").write_text("\n".join(limit), encoding="utf-8")
            limit = f"@{folder / 'hosts'}"
        variables.write_text(json.dumps(dict(self.variables), default=os.fspath), encoding="utf-8")
        options = [
            *(("inventory", source) for source in self.inventory),
            *(("extra-vars", each) for each in (*self.extra_vars, f"@{variables}")),
            ("limit", limit),
            ("forks", self.forks),
        ]
        with self.access.arguments(folder) as access:
            yield [*(f"--{name}={value}" for name, value in options if value), *["--check"] * self.check, *access]

    def environment_here(self) -> dict[str, str]:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
        return {**os.environ, **ENVIRONMENT, **self.environment, "PATH": path}


# Runs a job, hands over each of ansible-runner's events as it comes, and returns Ansible's exit status.
Launcher = Callable[[Job, Callable[[dict[str, Any]], None]], int]


def launch(job: Job, handle: Callable[[dict[str, Any]], None], own_session: bool = False) -> int:
    """With `own_session`, Ctrl-C at the terminal does not reach Ansible."""
    from ansible_runner import Runner, RunnerConfig
    from ansible_runner.utils import OutputEventFilter

    with tempfile.TemporaryDirectory(prefix="gpuready-") as private, job.arguments(Path(private)) as arguments:
        environment = job.environment_here()
        config = RunnerConfig(
            private,
            playbook=str(PLAYBOOKS / f"{job.playbook}.yml"),
            cmdline=shlex.join(arguments),
            envvars=environment,
            fact_cache_type="memory",
        )
        config.prepare()
        if HOST_KEY_CHECKING not in environment:
            # ansible-runner turns it off, over ansible.cfg.
            del config.env[HOST_KEY_CHECKING]
        # Runner.run would give Ansible a terminal where questions wait unseen, or else hold the events back.
        events = OutputEventFilter(io.StringIO(), Runner(config, event_handler=handle).event_callback, True)
        text = codecs.getincrementaldecoder("utf-8")("replace")
        settings = {"env": config.env, "stderr": subprocess.STDOUT, "start_new_session": own_session}
        with started(config.command, job.cancel, **settings) as (process, output):
            while chunk := output.read1():
                events.write(text.decode(chunk))
        events.close()
        return process.returncode


def stop_if_set(cancel: threading.Event | None) -> None:
    if cancel and cancel.is_set():
        raise GpureadyError("The run was cancelled.")


@contextmanager
def started(
    command: Sequence[str], cancel: threading.Event | None, stdin: int = subprocess.DEVNULL, **settings: Any
) -> Iterator[tuple[subprocess.Popen[bytes], io.BufferedReader]]:
    """A process and its output. It is stopped when `cancel` is set, or by an exception in the block."""

    def watch(cancel: threading.Event) -> None:
        while process.poll() is None:
            if cancel.wait(CANCEL_POLL):
                return process.terminate()
        return None

    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, **settings) as process:
        assert isinstance(process.stdout, io.BufferedReader)
        if cancel:
            threading.Thread(target=watch, args=(cancel,), daemon=True).start()
        try:
            yield process, process.stdout
        except BaseException:
            process.terminate()
            raise
