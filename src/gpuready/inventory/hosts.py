"""An inventory's hosts, as reader.py prints them."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

from ..launching import PLAYBOOKS, Job, started, stop_if_set


@dataclass(frozen=True)
class Route:
    """The command with which Ansible would get a privileged shell on a host, to run what is on its standard input."""

    command: list[str]
    python: str
    greeting: str  # the line that says that sudo has let it in
    prompt: str  # sudo's, if there is a password
    password: str = field(repr=False)


@dataclass(frozen=True)
class Host:
    name: str
    groups: list[str]
    variables: Mapping[str, Any] = field(repr=False)  # decrypted, with their templates filled in
    problems: Mapping[str, str]  # why a variable has no value
    route: Route | None = field(default=None, repr=False)  # None if it was not asked for, or only Ansible gets there


@contextmanager
def reading(job: Job, variables: Sequence[str], with_routes: bool = False) -> Iterator[Iterator[Host]]:
    """The hosts come one by one, while the caller does other things. `variables` are names, with * and ?."""
    with (
        tempfile.TemporaryDirectory(prefix="gpuready-") as private,
        job.arguments(Path(private)) as arguments,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        command = [sys.executable, "-P", "-m", f"{__package__}.reader", f"--playbook-dir={PLAYBOOKS}", *arguments]
        command += [*(f"--variable={each}" for each in variables), *["--routes"] * with_routes]
        with started(command, job.cancel, env=job.environment_here(), stderr=errors) as (process, output):

            def hosts() -> Iterator[Host]:
                for found in map(json.loads, output):
                    yield Host(**{**found, "route": found["route"] and Route(**found["route"])})
                stop_if_set(job.cancel)
                if process.wait():
                    errors.seek(0)
                    raise InputError(f"Ansible cannot read the inventory.\n{errors.read().strip()}")

            yield hosts()
