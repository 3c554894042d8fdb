"""The packages of Enterprise Linux and Amazon Linux."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from typing import Any

from .. import layout, records
from ..commands import StepError, gist
from ..probe.machine import Machine, natural
from ..probe.packages import RPM_VERSION
from . import holds, rpm_index
from .job import Job, Repository
from .manager import QUIET, Manager, repository_key

REPOSITORIES = "/etc/yum.repos.d"
OWN = f"{REPOSITORIES}/gpuready-nvidia.repo"
MODULE = "nvidia-driver"
# dnf's note of the module's stream. It is recorded and removed like a package, as rpm's keys are.
STREAM = f"/etc/dnf/modules.d/{MODULE}.module"
NVIDIAS = ("gpuready-", "cuda")
DNF = (
    *("dnf", "--assumeyes", "--setopt=install_weak_deps=0", "--setopt=clean_requirements_on_remove=0"),
    # Someone else's repository that is down is no reason to stop.
    "--setopt=*.skip_if_unavailable=1",
    # A job names its versions, so the stream that is on must not hide those of the others.
    *(f"--setopt={prefix}*.module_hotfixes=1" for prefix in NVIDIAS),
)
IDENTITY = f"%{{NAME}} %{{ARCH}} {RPM_VERSION}\n"
# dnf's shell reports its failures only in words.
FAILURE = re.compile(r"^(Error:| ?Problem|No match for argument|Installed package .* not available)", re.MULTILINE)


class Dnf(Manager):
    suffix = ".rpm"

    def offers(self, names: Collection[str], job: Job) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            options = ["--quiet", *self._for_now(job, scratch)]
            shape = "--queryformat=%{name} %{arch} %{epoch}:%{version}-%{release} %{repoid}\n"
            done = self.run.attempt(*DNF, *options, "repoquery", shape, *names)
        if done.status or "gpuready-asked" in done.errors:
            raise StepError(f"The node cannot read its repositories.\n{gist(done.errors)}")
        offers: dict[str, dict[str, str]] = {}
        from_nvidia = set()
        rows = [line.split() for line in done.output.splitlines() if line.count(" ") == 3]
        for package, arch, full_version, repository in sorted(rows, key=lambda row: natural(row[2]), reverse=True):
            name, version = _name(package, arch), re.sub("^0:", "", full_version)
            offers.setdefault(name, {})[version] = ""
            if repository.startswith(NVIDIAS):
                from_nvidia.add(f"{name}={version}")
        return {"offers": offers, "from_nvidia": sorted(from_nvidia), "problems": done.errors.strip()}

    def gather(self, job: Job, folder: str) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            root = f"{scratch}/root"
            options = [*self._for_now(job, scratch), f"--installroot={root}", "--releasever=/"]
            options += ["--setopt=varsdir=/etc/dnf/vars", "--disableplugin=versionlock"]
            if job.repository:
                self.run("rpm", "--root", root, "--import", f"{scratch}/key")
            self.run(*DNF, *options, "--downloadonly", f"--downloaddir={folder}", "install", *_specs(job.install))

    def _for_now(self, job: Job, scratch: str) -> list[str]:
        """The options that add the job's repository for one command."""
        options = [f"--setopt=logdir={scratch}", "--setopt=gpuready-*.metadata_expire=0"]
        if job.repository:
            self._fetch_key(job.repository, scratch)
            records.write_text(f"{scratch}/asked.repo", _definition("gpuready-asked", job.repository))
            options += [f"--setopt=reposdir={REPOSITORIES},{scratch}", "--setopt=gpuready-nvidi?.enabled=0"]
        return options

    def enable(self, job: Job) -> None:
        with self._noting():
            if job.repository:
                self._trust(job.repository)
                definition = _definition("gpuready-nvidia", job.repository)
                records.write_text(OWN, definition)
                # An address may hold a password.
                os.chmod(OWN, 0o600 if "@" in job.repository.url else 0o644)
                self.run(*DNF, "--repo=gpuready-nvidia", "--refresh", "makecache")
            if job.epel:
                self._find_dkms(Repository(**job.epel))

    def disable(self) -> None:
        for group in holds.read(Machine(), "dnf"):
            self.hold(group, {})
        with suppress(FileNotFoundError):
            os.remove(OWN)

    def download(self, versions: Mapping[str, str], folder: str) -> None:
        at_hand = dict(map(self.identify, self.files_in(folder)))
        if lacking := {name: each for name, each in versions.items() if not _fits(at_hand.get(name, ""), each)}:
            self._fetch(Job(reinstall=lacking), folder)

    def unpack(self, package: str, folder: str) -> None:
        # dracut brings cpio, where a minimal system has no tar.
        pipeline = 'rpm2cpio "$1" | cpio --extract --make-directories --unconditional --no-absolute-filenames'
        self.run("bash", "-o", "pipefail", "-c", pipeline, "unpack", package, cwd=folder)

    def identify(self, package: str) -> tuple[str, str]:
        return self._query("--nosignature", "--package", package)[0]

    def installed(self) -> set[str]:
        names = {f"{name}-{version}" if name == "gpg-pubkey" else name for name, version in self._query("--all")}
        return names | set(filter(os.path.exists, [STREAM]))

    def finish(self, may_fail: bool = False) -> None:
        """rpm has no half-configured state."""

    def hold(self, group: str, versions: Mapping[str, str]) -> None:
        """By exact names: a lock with wildcards would shut out every other package whose name it matches."""
        present = {
            name: version
            for name, version in self._query("--all")
            if any(fnmatch(name, pattern) and _fits(version, wanted) for pattern, wanted in versions.items())
        }
        holds.write_locks(group, present)

    def note(self, new: Iterable[str], asked: Collection[str] = ()) -> None:
        """A kernel's packages are asked for with its release in their names."""
        super().note(new, {re.sub(r"-\d+\.\d+\.\d+-.*", "", name) for name in asked})

    def _fetch(self, job: Job, folder: str) -> tuple[set[str], set[str]]:
        # The folder is trusted, so nothing enters it before dnf has checked its signature.
        with self._noting(), tempfile.TemporaryDirectory(dir=folder) as unchecked:
            table = self._transact(job, folder, "--downloadonly", f"--downloaddir={unchecked}")
            for file in self.files_in(unchecked):
                os.replace(file, os.path.join(folder, os.path.basename(file)))
        sections = re.findall(r"^(Installing|Removing).*:\n((?: .*\n)+)", table, re.MULTILINE)

        def named(verb: str) -> set[str]:
            rows = "".join(rows for title, rows in sections if title == verb)
            return {_name(*row) for row in re.findall(r"^ (\S+)\s+(\S+)", rows, re.MULTILINE)}

        return named("Installing"), named("Removing")

    def _commit(self, job: Job, folder: str) -> None:
        self._transact(job, folder)
        if job.stream and f"stream={job.stream}\n" not in (Machine().read(STREAM) or ""):
            with self._noting():
                # The repository may have dropped the stream. The locks hold without it.
                self.run.attempt(*DNF, "module", "reset", MODULE)
                self.run.attempt(*DNF, "module", "enable", f"{MODULE}:{job.stream}")

    def _transact(self, job: Job, folder: str, *options: str) -> str:
        """Only dnf's shell can install and remove in one transaction."""
        steps = {
            "install": _specs(job.install),
            "reinstall": _specs(job.reinstall),
            "remove": sorted(self.installed() & {*job.remove}) if job.remove else [],
        }
        # A job that brings its own holds is not bound by those of the release before.
        options += ("--disableplugin=versionlock",) * bool(job.holds)
        options += ("--disablerepo=*",) * bool(job.pool)
        with tempfile.TemporaryDirectory() as scratch:
            for name, place in (("gpuready-folder", folder), ("gpuready-pool", job.pool)):
                if files := place and self.files_in(place):
                    os.mkdir(f"{scratch}/{name}")
                    rpm_index.write(self.run, files, f"{scratch}/{name}")
                    settings = ("gpgcheck=0", "repo_gpgcheck=0", "cost=1", "metadata_expire=0")
                    options += (f"--repofrompath={name},{scratch}/{name}",)
                    options += tuple(f"--setopt={name}.{setting}" for setting in settings)
            script = "".join(f"{verb} {' '.join(what)}\n" for verb, what in steps.items() if what)
            records.write_text(f"{scratch}/script", f"{script}run\n")
            done = self.run.attempt(*DNF, "--allowerasing", *options, "shell", f"{scratch}/script", **QUIET)
        said = f"{done.output}\n{done.errors}"
        failure = FAILURE.search(re.sub(r"(?m)^Error: Failed to download metadata.*", "", said))
        if done.status or failure:
            raise StepError(
                f"dnf failed:\n{(failure.string[failure.start() :] if failure else gist(said))[:1500].strip()}"
            )
        return done.output

    def _chosen_by_users(self) -> set[str]:
        return set(self.run(*DNF, "--quiet", "repoquery", "--userinstalled", "--queryformat=%{name}\n").split())

    def _remove_unneeded(self, names: Collection[str]) -> None:
        if STREAM in names:
            os.remove(STREAM)
        free, erase = {*names} - {STREAM}, ("rpm", "--erase", "--allmatches")
        while free and (rehearsal := self.run.attempt(*erase, "--test", *sorted(free))).status:
            # A requirement is a name with or without a version, or an expression in parentheses.
            requirements = " ".join(re.findall(r"^\s+(.+) is needed by", rehearsal.errors, re.MULTILINE))
            words = re.findall(r"[\w/][^\s()]*(?:\([^\s()]*\))*", requirements)
            if not (needed := free & {name for name, _ in self._query("--whatprovides", *words)}):
                raise StepError(f"rpm failed:\n{gist(rehearsal.errors)}")
            free -= needed
        if free:
            self.run(*erase, *sorted(free), **QUIET)

    def _query(self, *what: str) -> list[tuple[str, str]]:
        done = self.run.attempt("rpm", "--query", "--queryformat", IDENTITY, *what)
        rows = [line.split() for line in done.output.splitlines() if line.count(" ") == 2]
        if done.status and done.errors:
            raise StepError(f"rpm failed:\n{gist(done.errors)}")
        return [(_name(name, arch), version) for name, arch, version in rows]

    @contextmanager
    def _noting(self) -> Iterator[None]:
        """Record the keys, sources and stream that come meanwhile, to stay until `remove`."""
        before = self.installed()
        try:
            yield
        finally:
            new = self.installed() - before
            super().note(new, asked=new)

    def _find_dkms(self, epel: Repository) -> None:
        """Add EPEL, unless the node has DKMS on offer. RHEL's rebuilds have a package for that, and RHEL has none."""
        offered = self.run(*DNF, "--quiet", "repoquery", "--queryformat=%{name}\n", "dkms", "epel-release").split()
        if "dkms" in offered:
            return
        package = "epel-release"
        if package not in offered:
            self._trust(epel)
            package = f"{epel.url}/epel-release-latest-{epel.key.rpartition('-')[2]}.noarch.rpm"
        self.run(*DNF, "--setopt=localpkg_gpgcheck=1", "install", package)

    def _trust(self, repository: Repository) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            self.run("rpm", "--import", self._fetch_key(repository, scratch))

    def _fetch_key(self, repository: Repository, scratch: str) -> str:
        path = f"{scratch}/key"
        records.write_text(path, repository_key(repository, self.run.proxy))
        listing = self.run("gpg", "--homedir", scratch, "--with-colons", "--with-fingerprint", path)
        found = re.findall(r"^pub:.*\nfpr:+(\w+):", listing, re.MULTILINE)
        # Where no fingerprint is published, the file is named for the end of it.
        expected = (repository.fingerprint or repository.key.partition(".")[0]).upper()
        if not found or not all(each.endswith(expected) for each in found):
            raise StepError(
                f"The repository's key {repository.key} has the fingerprint {', '.join(found) or 'of no key'}, "
                f"not {expected}. If its makers have changed it, put the new one in a site catalog's repositories.csv."
            )
        return path


def _name(package: str, arch: str) -> str:
    return f"{package}.i686" if arch == "i686" else package


def _fits(version: str, wanted: str) -> bool:
    return bool(version) and fnmatch(version.rpartition(":")[2], wanted.rpartition(":")[2] or "*")


def _specs(versions: Mapping[str, str]) -> list[str]:
    """dnf wants the version before the architecture."""
    return [
        re.sub(r"(\.i686)?$", rf"-{version}\1", name, count=1) if version else name
        for name, version in versions.items()
    ]


def _definition(name: str, repository: Repository) -> str:
    """With no `gpgkey`, dnf imports no key but the one whose fingerprint was checked."""
    return f"{layout.BANNER}[{name}]\nname=NVIDIA CUDA\nbaseurl={repository.url}\ngpgcheck=1\n"
