"""The package manager of the node that this runs on."""

from __future__ import annotations

import os
import tempfile

from .. import layout
from ..commands import Commands, StepError
from ..probe import packages
from ..probe.machine import Machine
from .apt import Apt
from .dnf import Dnf
from .job import Job
from .manager import Manager

MANAGERS: dict[str | None, type[Manager]] = {"apt": Apt, "dnf": Dnf}


def manager(run: Commands) -> Manager:
    name = packages.manager(Machine())
    if name not in MANAGERS:
        raise StepError("The node has neither apt nor dnf.")
    return MANAGERS[name](run)


def carry_out(run: Commands, job: Job) -> None:
    """For a job whose downloads need not be kept."""
    packages = manager(run)
    if not job.pool and (job.install or job.reinstall or job.refresh or job.nvidia):
        packages.enable(job)
    os.makedirs(layout.CACHE, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=layout.CACHE) as folder:
        # apt downloads as its own user.
        os.chmod(folder, 0o755)
        packages.apply(job, folder)
