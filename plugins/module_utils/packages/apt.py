"""Debian's and Ubuntu's packages."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from typing import Any

from .. import layout, records
from ..commands import StepError, gist
from ..downloads import sha256
from ..probe.machine import Machine, find
from . import apt_sources, holds
from .job import Job
from .manager import QUIET, Manager, repository_key

LISTS = "/var/lib/apt/lists"
KEYRING = "/usr/share/keyrings/gpuready-nvidia.asc"
OWN = "gpuready-nvidia"
# As settings, because the apt of old releases passes over unknown settings and stops at unknown options.
SETTINGS = """
APT::Get::Assume-Yes true; APT::Get::allow-downgrades true; APT::Get::allow-change-held-packages true;
APT::Install-Recommends false; APT::Cmd::Pattern-Only true; APT::Keep-Downloaded-Packages true;
DPkg::Lock::Timeout 300; DPkg::Options { "--force-confdef"; "--force-confold"; }; Dpkg::Use-Pty false;
#clear APT::Update;
#clear Acquire::Languages;
Acquire::Languages { none; };
"""


class Apt(Manager):
    suffix = ".deb"

    def offers(self, names: Collection[str], job: Job) -> dict[str, Any]:
        with _view() as view:
            options = ("-c", f"{view}/apt.conf")
            problems = self._add_sources(job, options, view, f"{view}/nvidia.asc")
            listing = self.run.attempt("apt-cache", *options, "show", *names).output
            from_nvidia = self._from_nvidia(names, options)
        offers: dict[str, dict[str, str]] = {}
        for stanza in listing.split("\n\n"):
            digest, version = find(r"^SHA256: (\w+)", stanza), find(r"^Version: (\S+)", stanza)
            # Ubuntu turns the names of retired branches into packages that install another one.
            if digest and version and not re.search(r"(?im)^Description(-en)?:.*transitional", stanza):
                name = _name(find(r"^Package: (\S+)", stanza), find(r"^Architecture: (\S+)", stanza))
                offers.setdefault(name, {})[version] = digest
        return {"offers": offers, "from_nvidia": from_nvidia, "problems": problems}

    def _from_nvidia(self, names: Collection[str], options: tuple[str, ...]) -> list[str]:
        indexes = self.run.attempt("apt-get", *options, "indextargets", "--format", "$(SITE)", "Origin: NVIDIA").output
        if not (sites := set(indexes.split())):
            return []
        listing = self.run.attempt("apt-cache", *options, "madison", *names).output
        places = re.findall(r"(\S+) \| +(\S+) \| (\S+)", listing)
        return sorted({f"{name}={version}" for name, version, site in places if site in sites})

    def gather(self, job: Job, folder: str) -> None:
        os.makedirs(f"{folder}/partial", exist_ok=True)
        with _view() as view:
            options = ("-c", f"{view}/apt.conf")
            self._add_sources(job, options, view, f"{view}/nvidia.asc")
            _write_holds(job, view)
            bare = ("Dir::State::status=/dev/null", f"Dir::Cache::archives={folder}", "APT::Sandbox::User=root")
            self.run("apt-get", *options, *_settings(bare), *_install(job), "--download-only")

    def enable(self, job: Job) -> None:
        self._add_sources(job, (), "/etc/apt", KEYRING)

    def disable(self) -> None:
        machine = Machine()
        for folder in (apt_sources.PARTS, holds.PREFERENCES, os.path.dirname(KEYRING)):
            for path in machine.glob(folder, "gpuready-*"):
                os.remove(path)

    def _add_sources(self, job: Job, options: tuple[str, ...], etc: str, keyring: str) -> str:
        """Returns apt's complaints. Someone else's source that is down is no reason to stop."""
        if repository := job.repository:
            records.write_text(keyring, repository_key(repository, self.run.proxy))
            # apt takes from the file only the key of this fingerprint.
            signers = ",".join(filter(None, (keyring, repository.fingerprint)))
            entry = f"{layout.BANNER}deb [signed-by={signers}] {repository.url}/ /\n"
            _write_private(f"{etc}/sources.list.d/{OWN}.list", entry, is_private="@" in repository.url)
            pin = f"{etc}/preferences.d/{OWN}"
            # Below 100, nothing of NVIDIA's replaces a package of the distribution unless it is asked for.
            if job.prefers_nvidia or not os.path.exists(pin):
                priority = 600 if job.prefers_nvidia else 99
                records.write_text(pin, f"{layout.BANNER}Package: *\nPin: release o=NVIDIA\nPin-Priority: {priority}\n")
        problems = self.run.attempt("apt-get", *options, "update").errors
        additions = apt_sources.missing_entries(
            lambda *words: self.run.attempt("apt-get", *options, *words).output, job.components
        )
        if additions:
            apt_sources.append(f"{etc}/sources.list.d", additions)
            problems = self.run.attempt("apt-get", *options, "update").errors
        if repository and repository.url.rpartition("@")[2].rpartition("//")[2] in problems:
            raise StepError(f"The node cannot use NVIDIA's repository.\n{gist(problems)}")
        return problems.strip()

    def download(self, versions: Mapping[str, str], folder: str) -> None:
        at_hand = dict(map(self.identify, self.files_in(folder)))
        if lacking := {name: each for name, each in versions.items() if not fnmatch(at_hand.get(name, ""), each)}:
            self.run("apt-get", "-o", "APT::Sandbox::User=root", "download", *_specs(lacking), cwd=folder)

    def unpack(self, package: str, folder: str) -> None:
        self.run("dpkg-deb", "--extract", package, folder)

    def identify(self, package: str) -> tuple[str, str]:
        layout = "--showformat=${Package} ${Architecture} ${Version}"
        name, arch, version = self.run("dpkg-deb", "--show", layout, package).split()
        return _name(name, arch), version

    def installed(self) -> set[str]:
        """Those of which only the configuration is left count too, as they have yet to be purged."""
        listing = self.run("dpkg-query", "--show", "--showformat=${Package} ${Architecture} ${Status}\n")
        rows = (line.split() for line in listing.splitlines() if not line.endswith("not-installed"))
        return {_name(name, arch) for name, arch, *_ in rows}

    def finish(self, may_fail: bool = False) -> None:
        run = self.run.attempt if may_fail else self.run
        run("dpkg", "--force-confdef", "--force-confold", "--configure", "--pending", **QUIET)

    def hold(self, group: str, versions: Mapping[str, str]) -> None:
        holds.write_preferences(group, versions)

    def _fetch(self, job: Job, folder: str) -> tuple[set[str], set[str]]:
        with self._view_of(job, folder) as apt_get:
            # Without the lock, apt also does not mind an interrupted dpkg, which the job may be there to mend.
            install = [*apt_get, "-o", "Debug::NoLocking=true", *_install(job)]
            steps = self.run(*install, "--simulate")
            self.run(*install, "--download-only")

        def named(verb: str) -> set[str]:
            return {_name(*name.partition(":")[::2]) for name in re.findall(rf"^{verb} (\S+)", steps, re.MULTILINE)}

        return named("Inst"), named("(?:Remv|Purg)")

    def _commit(self, job: Job, folder: str) -> None:
        with self._view_of(job, folder) as apt_get:
            self.run(*apt_get, *_install(job), **QUIET)

    @contextmanager
    def _view_of(self, job: Job, folder: str) -> Iterator[list[str]]:
        """The node's own lists or else the job's pool, with its holds, and its folder as a source and the cache."""
        os.makedirs(f"{folder}/partial", exist_ok=True)
        with _view() as view:
            for name in () if job.pool else os.listdir(LISTS):
                if os.path.isfile(f"{LISTS}/{name}") and name != "lock":
                    os.symlink(f"{LISTS}/{name}", f"{view}/lists/{name}")
            _write_holds(job, view)
            apt_get = ["apt-get", "-c", f"{view}/apt.conf", "-o", f"Dir::Cache::archives={folder}"]
            # What is taken from the pool is copied, so that the folder holds all that the job installs.
            places = {"file": folder, "copy": job.pool}
            if entries := "".join(self._index(each, view, method) for method, each in places.items() if each):
                source = f"{view}/sources.list.d/gpuready-folder.list"
                records.write_text(source, entries)
                alone = (f"Dir::Etc::sourcelist={source}", "Dir::Etc::sourceparts=-", "APT::Get::List-Cleanup=false")
                self.run(*apt_get, *_settings(alone), "update")
            yield apt_get

    def _index(self, folder: str, view: str, method: str) -> str:
        """Make a repository of a folder's packages. Returns its entry for sources.list, if there are any."""
        if not (packages := self.files_in(folder)):
            return ""
        records.write_text(f"{view}/{method}/Packages", "\n".join(map(self._stanza, packages)))
        os.symlink(folder, f"{view}/{method}/pool")
        return f"deb [trusted=yes] {method}:{view}/{method} ./\n"

    def _stanza(self, package: str) -> str:
        place = f"Filename: pool/{os.path.basename(package)}\nSize: {os.path.getsize(package)}\n"
        return f"{self.run('dpkg-deb', '--field', package).strip()}\n{place}SHA256: {sha256(package)}\n"

    def _chosen_by_users(self) -> set[str]:
        return set(self.run("apt-mark", "showmanual").split())

    def _remove_unneeded(self, names: Collection[str]) -> None:
        rehearsal = self.run.attempt("dpkg", "--no-act", "--abort-after=9999", "--purge", *names).output
        free = {
            _name(*name.partition(":")[::2]) for name in re.findall(r"^Would remove or purge (\S+)", rehearsal, re.M)
        }
        if free:
            self.run("apt-get", "--yes", "-o", "DPkg::Lock::Timeout=300", "purge", *sorted(free), **QUIET)


@contextmanager
def _view() -> Iterator[str]:
    """A throwaway copy of apt's sources and preferences, with lists of its own and no hooks."""
    with tempfile.TemporaryDirectory() as view:
        # apt downloads as its own user.
        os.chmod(view, 0o755)
        os.makedirs(f"{view}/lists/partial")
        for folder in ("sources.list.d", "preferences.d"):
            os.makedirs(f"{view}/{folder}")
            with suppress(FileNotFoundError):
                shutil.copytree(f"/etc/apt/{folder}", f"{view}/{folder}", dirs_exist_ok=True)
        places = (
            f'Dir::State::lists "{view}/lists"; Dir::Cache "{view}"; Dir::Cache::archives "/var/cache/apt/archives";\n'
            f'Dir::Etc::sourceparts "{view}/sources.list.d"; Dir::Etc::preferencesparts "{view}/preferences.d";\n'
        )
        records.write_text(f"{view}/apt.conf", places + SETTINGS)
        yield view


def _write_holds(job: Job, view: str) -> None:
    for group, versions in job.holds.items():
        holds.write_preferences(group, versions, f"{view}/preferences.d")


def _settings(settings: Iterable[str]) -> list[str]:
    return [word for each in settings for word in ("-o", each)]


def _write_private(path: str, text: str, is_private: bool) -> None:
    """An address may hold a password."""
    mask = os.umask(0o077 if is_private else 0o022)
    records.write_text(path, text)
    os.umask(mask)


def _name(package: str | None, arch: str | None) -> str:
    return f"{package}:i386" if arch == "i386" else str(package)


def _specs(versions: Mapping[str, str]) -> list[str]:
    return [f"{name}={version}" if version else name for name, version in versions.items()]


def _install(job: Job) -> list[str]:
    again = ["--reinstall"] * bool(job.reinstall)
    wanted = _specs({**job.install, **job.reinstall})
    return ["install", "--fix-broken", *again, *wanted, *(f"{name}-" for name in job.remove)]
