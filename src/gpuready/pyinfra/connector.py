"""A pyinfra connector that takes Ansible's way to a host.

pyinfra's own has its own idea of ssh_config and host keys, needs gevent's patches to work on several hosts at once,
and puts sudo's password on a command line.
"""

from __future__ import annotations

import os
import random
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pyinfra.api.command import StringCommand
from pyinfra.api.config import Config
from pyinfra.api.facts import FactBase
from pyinfra.api.host import Host
from pyinfra.api.inventory import Inventory
from pyinfra.api.state import State
from pyinfra.connectors.base import BaseConnector
from pyinfra.connectors.util import CommandOutput, OutputLine

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError

from ..inventory.hosts import Route

SSH_FAILED = 255
# How sshd's MaxStartups turns a connection away, as a jump host does when many come at once.
TURNED_AWAY = re.compile(r"_exchange_identification: (Connection closed|read: Connection reset)")
PAUSES = (0.3, 1, 3)
POLL = 0.2
LONGEST_OUTPUT = 64 << 20


class UnreachableError(GpureadyError):
    """The host cannot be logged in to, or does not answer."""


@dataclass(frozen=True)
class Visit:
    route: Route
    timeout: float
    is_stopped: Callable[[], bool]


def get_fact(name: str, visit: Visit, fact: type[FactBase[dict[str, Any]]]) -> dict[str, Any] | None:
    """None if the host was reached and the command failed. Any thread may call it."""
    inventory = _OneHost(([name], {"visit": visit}))  # type: ignore[no-untyped-call]
    State(inventory, Config(PARALLEL=1))
    return inventory.get_host(name).get_fact(fact, python=visit.route.python, _ignore_errors=True)


class _OneHost(Inventory):
    def make_hosts_and_groups(self, names: list[str], groups: object) -> None:
        self.hosts = {name: Host(name, self, [], RouteConnector) for name in names}


class RouteConnector(BaseConnector):
    """For facts alone. The route has its own sudo."""

    handles_execution = True

    @staticmethod
    def make_names_data(name: str) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
        yield name, {}, []

    def run_shell_command(
        self, command: StringCommand, print_output: bool = False, print_input: bool = False, **arguments: Any
    ) -> tuple[bool, CommandOutput]:
        visit: Visit = self.host.data.visit
        script, deadline = str(command).encode(), time.monotonic() + visit.timeout
        status, output = _run(visit, script, deadline)
        for pause in PAUSES:
            if status == SSH_FAILED and TURNED_AWAY.search(output):
                time.sleep(pause * random.uniform(0.5, 1.5))
                status, output = _run(visit, script, deadline)
        if status == SSH_FAILED:
            raise UnreachableError(f"Failed to connect to the host via ssh: {output.strip()[-2000:]}")
        # pyinfra would log a failure, which here only means that Ansible is to try.
        return True, CommandOutput([OutputLine("stdout", line) for line in output.splitlines() if not status])

    def put_file(self, *arguments: Any, **options: Any) -> bool:
        raise NotImplementedError("This connector only runs commands.")

    get_file = put_file


def _run(visit: Visit, script: bytes, deadline: float) -> tuple[int, str]:
    # Without a terminal, as under Ansible, ssh refuses an unknown host key rather than asks.
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        process = subprocess.Popen(visit.route.command, **pipes, bufsize=0, start_new_session=True)
    except OSError as error:
        raise UnreachableError(f"Cannot run {visit.route.command[0]}: {error.strerror}.") from error
    with process:
        try:
            output = _converse(process, visit, script, deadline)
        except GpureadyError:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode, output.decode(errors="replace")


def _converse(process: subprocess.Popen[bytes], visit: Visit, script: bytes, deadline: float) -> bytearray:
    """Nothing here blocks: a shared SSH connection keeps the pipes open after its client has been killed."""
    assert process.stdin
    assert process.stdout
    route, output, has_answered = visit.route, bytearray(), False
    os.set_blocking(process.stdin.fileno(), False)
    with selectors.PollSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline and not visit.is_stopped() and len(output) < LONGEST_OUTPUT:
            # sudo would take the script for a password.
            is_let_in = not route.password or route.greeting.encode() in output
            if is_let_in and script and process.stdin not in selector.get_map():
                selector.register(process.stdin, selectors.EVENT_WRITE)
            for key, _ in selector.select(POLL):
                if key.fileobj is process.stdout:
                    if not (chunk := os.read(key.fd, 1 << 16)):
                        return output
                    output += chunk
                elif not (script := _unsent(key.fd, script)):
                    selector.unregister(process.stdin)
                    process.stdin.close()
            if not is_let_in and (questions := output.count(route.prompt.encode())) > has_answered:
                if questions > 1:
                    raise GpureadyError("Incorrect sudo password")
                _unsent(process.stdin.fileno(), f"{route.password}\n".encode())
                has_answered = True
    raise UnreachableError(f"The host gave no answer within {visit.timeout:g} s.")


def _unsent(pipe: int, data: bytes) -> bytes:
    """Writes what the pipe takes. If it is closed, the output will say why."""
    try:
        return data[os.write(pipe, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return b""
