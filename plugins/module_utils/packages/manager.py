"""What apt and dnf have in common. They are driven by their commands, since a private Python has no bindings."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatch
from http.client import HTTPException
from typing import Any, ClassVar
from urllib.parse import urlsplit

from ansible.module_utils.urls import open_url

from .. import downloads, layout, records
from ..commands import Commands, StepError
from ..probe.machine import Machine
from .job import Job, Repository

ASKED, NEEDED = "asked", "needed"
# Daemons are started once their module is loaded, not by their packages.
QUIET = {"DEBIAN_FRONTEND": "noninteractive", "SYSTEMD_OFFLINE": "1", "NEEDRESTART_SUSPEND": "1"}
PACKAGED_REPOSITORY = re.compile(r"(-local-repo-|^(cuda|nccl)-repo-)")


class Manager(ABC):
    """A job has a folder. Its packages are fetched into that, and every package there can be installed."""

    suffix: ClassVar[str]

    def __init__(self, run: Commands) -> None:
        self.run = run

    @abstractmethod
    def offers(self, names: Collection[str], job: Job) -> dict[str, Any]:
        """What package_offers_info returns, with the job's sources added for the question alone."""

    @abstractmethod
    def gather(self, job: Job, folder: str) -> None:
        """Download all that the job would need on a node with no package at all, and change nothing else."""

    @abstractmethod
    def enable(self, job: Job) -> None:
        """Add the job's sources for good, and bring the lists up to date."""

    @abstractmethod
    def disable(self) -> None:
        """Take away the sources and holds that gpuready has added."""

    @abstractmethod
    def download(self, versions: Mapping[str, str], folder: str) -> None:
        """Have these packages in a folder, even if they are installed."""

    @abstractmethod
    def unpack(self, package: str, folder: str) -> None: ...

    @abstractmethod
    def identify(self, package: str) -> tuple[str, str]:
        """The name and version in a package's file."""

    @abstractmethod
    def installed(self) -> set[str]: ...

    @abstractmethod
    def finish(self, may_fail: bool = False) -> None:
        """Complete an installation that was interrupted."""

    @abstractmethod
    def hold(self, group: str, versions: Mapping[str, str]) -> None: ...

    @abstractmethod
    def _fetch(self, job: Job, folder: str) -> tuple[set[str], set[str]]:
        """Download what the job needs, and change nothing else. Returns the names that would come, and go."""

    @abstractmethod
    def _commit(self, job: Job, folder: str) -> None: ...

    @abstractmethod
    def _chosen_by_users(self) -> set[str]: ...

    @abstractmethod
    def _remove_unneeded(self, names: Collection[str]) -> None:
        """Remove those of these packages, with their configuration, that no other package needs."""

    def fetch(self, job: Job, folder: str) -> set[str]:
        os.makedirs(folder, exist_ok=True)
        for file in job.files:
            self._add_file(file, folder)
        if not (job.install or job.reinstall or job.remove):
            return set()
        coming, going = self._fetch(job, folder)
        if others := [
            name for name in going if not any(fnmatch(name, each) for each in (*job.remove, *job.expendable))
        ]:
            raise StepError(f"That would also remove {', '.join(sorted(others))}, so nothing was done.")
        return coming

    def apply(self, job: Job, folder: str) -> None:
        # Noted first: a name too many costs nothing, and one too few would stay for ever.
        self.note(self.fetch(job, folder) - self.installed(), asked=job.install)
        if job.install or job.reinstall or job.remove:
            self._commit(job, folder)
        for group, versions in job.holds.items():
            self.hold(group, versions)
        if job.remove or job.obsolete:
            needed = {name for name, why in self._added().items() if why == NEEDED} - self._chosen_by_users()
            self._forget_unneeded({*job.obsolete, *needed} - job.install.keys())

    def remove_added(self) -> list[str]:
        """Remove all that gpuready has added. Returns what stays, as users have since come to need it."""
        added, chosen = self._added(), self._chosen_by_users()
        self.disable()
        self._forget_unneeded([name for name, why in added.items() if why == ASKED or name not in chosen])
        return sorted(self._added())

    def note(self, new: Iterable[str], asked: Collection[str] = ()) -> None:
        before = self._added()
        added = {**dict.fromkeys(new, NEEDED), **before}
        added.update({name: ASKED for name in asked if name in added})
        if added != before:
            records.write(layout.ADDED_PACKAGES, {"packages": added})

    def files_in(self, folder: str) -> list[str]:
        return sorted(glob.glob(f"{glob.escape(folder)}/*{self.suffix}"))

    def _added(self) -> dict[str, str]:
        return dict(records.read(Machine(), layout.ADDED_PACKAGES).get("packages", {}))

    def _forget_unneeded(self, names: Collection[str]) -> None:
        if present := self.installed() & set(names):
            self._remove_unneeded(sorted(present))
        installed = self.installed()
        staying = {name: why for name, why in self._added().items() if name in installed}
        records.write(layout.ADDED_PACKAGES, {"packages": staying})

    def _add_file(self, file: str, folder: str) -> None:
        """A packaged repository is not installed: it would leave gigabytes and a trusted key behind."""
        if not PACKAGED_REPOSITORY.search(os.path.basename(file)):
            shutil.copy(file, folder)
            return
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            self.unpack(file, scratch)
            for package in glob.glob(f"{scratch}/var/**/*{self.suffix}", recursive=True):
                os.replace(package, os.path.join(folder, os.path.basename(package)))


def repository_key(repository: Repository, proxy: str | None) -> str:
    url = f"{repository.url}/{repository.key}"
    try:
        with downloads.through(proxy), open_url(url, timeout=30) as response:
            return str(response.read(100_000).decode(errors="replace"))
    except (OSError, HTTPException) as error:
        raise StepError(
            f"The node cannot fetch the key {repository.key} from {urlsplit(url).hostname}: {error}. "
            "Set gpuready_proxy, or name a mirror: of NVIDIA's repository in gpuready_nvidia_repository."
        ) from error
