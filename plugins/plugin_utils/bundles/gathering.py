"""Gather into a folder all that a node would fetch on its way from nothing to its locked stack."""

from __future__ import annotations

import hashlib
import html
import json
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...module_utils import downloads
from ...module_utils.probe.facts import gather
from ..errors import InputError, SourceError
from ..request import Host
from ..sources.index import Index
from . import needs
from .archive import Kit

# Has a node download these jobs' packages into the folder. Returns what package_closure says of each.
AskNode = Callable[[list[needs.Job]], list[dict[str, Any]]]
KERNEL_IMAGE = re.compile(r"linux-image|kernel(?!.*-(devel|headers|modules-extra))")
SOURCES = ("components", "nvidia", "prefers_nvidia")
PIN = re.compile(r"^([\w.-]+)==(\S+)(.*)", re.MULTILINE)


def as_if_bare(facts: Mapping[str, Any]) -> dict[str, Any]:
    """The same machine and kernels, with nothing else installed."""
    with tempfile.TemporaryDirectory() as empty:
        nothing = gather(empty)
    kernels = {release: {"headers": False, "module": None} for release in facts["kernel"]["installed"]}
    key = {**facts["secure_boot"]["key"], "enrolled": True}
    return {
        **nothing,
        **{name: facts[name] for name in ("system", "nvswitches")},
        "gpus": [{**gpu, "live": None} for gpu in facts["gpus"]],
        "kernel": {**facts["kernel"], "installed": kernels},
        "secure_boot": {**facts["secure_boot"], "key": key},
        "workstation": {**facts["workstation"], "services": {}},
        "packages": {name: each for name, each in facts["packages"].items() if KERNEL_IMAGE.match(name)},
    }


class Gathering:
    def __init__(self, entry: Mapping[str, Any], host: Host, folder: str) -> None:
        self.entry, self.host, self.folder = entry, host, Path(folder)
        self.name = hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:12]
        self.files: dict[str, str] = {}  # by the path on a node, the hash
        self.urls: dict[str, str] = {}  # by hash

    def kit(self, changes: Mapping[str, Mapping[str, Any]], ask_node: AskNode) -> Kit:
        for role in (role for role, change in changes.items() if "build" in change or "fetch" in change):
            raise InputError(
                f"The role {role} fetches source code on the node, which a bundle cannot hold. "
                "Use a wheel and leave out the samples, or give the nodes a mirror in gpuready_github."
            )
        conda = [job for change in changes.values() for job in change["conda"]]
        for job in conda:
            for path, package in needs.conda_files(job).items():
                self._want(path, f"{job['channel'].rstrip('/')}/{package['file']}", package["sha256"])
        for change in changes.values():
            for path, download in needs.downloads(change).items():
                self._want(path, download["url"], download["sha256"])
            for job in change["wheels"]:
                self._want_wheels(job)
        packages = self._download_beside(lambda: ask_node(list(_package_jobs(changes))))
        self.files |= {f"{needs.pool(self.name)}/{each['file']}": each["sha256"] for each in packages}
        return {
            "name": self.name,
            "entry": self.entry,
            "files": self.files,
            "installer": conda[0]["installer"] if conda else None,
            "conda": _by_prefix(conda),
            "packages": {each["file"]: each for each in packages},
        }

    def _want(self, path: str, url: str, sha256: str) -> None:
        self.files[path], self.urls[sha256] = sha256, url

    def _want_wheels(self, job: needs.Job) -> None:
        index = Index([*filter(None, [job["first_index"]]), job["index"]], job["python"], self.host)
        with index.client:
            for name, version, hashes in PIN.findall(job["requirements"]):
                file, url, sha256 = _best_file(index, name, version, hashes)
                project = needs.project(needs.index(self.name, job["path"]), name)
                self._want(f"{project}/{file}", url, sha256)
                page = f'<!DOCTYPE html><a href="{html.escape(file)}">{html.escape(file)}</a>\n'.encode()
                of_page = self.files[f"{project}/index.html"] = hashlib.sha256(page).hexdigest()
                (self.folder / of_page).write_bytes(page)

    def _download_beside(self, other_work: Callable[[], list[dict[str, Any]]]) -> list[dict[str, Any]]:
        with ThreadPoolExecutor(downloads.PARALLEL) as pool:
            fetched = pool.map(self._download, self.urls)
            result = other_work()
            list(fetched)
        return result

    def _download(self, sha256: str) -> None:
        try:
            downloads.fetch(self.urls[sha256], str(self.folder / sha256), sha256)
        except downloads.DownloadError as error:
            raise SourceError(str(error).replace(sha256, self.urls[sha256].rpartition("/")[2])) from error


def _by_prefix(jobs: Sequence[needs.Job]) -> dict[str, list[needs.Job]]:
    """Each one's packages, in an order to install them in."""
    found: dict[str, dict[str, needs.Job]] = {}
    for job in jobs:
        found.setdefault(job["path"], {}).update({each["file"]: each for each in job["packages"]})
    return {prefix: list(packages.values()) for prefix, packages in found.items()}


def _best_file(index: Index, name: str, version: str, hashes: str) -> tuple[str, str, str]:
    """Of the locked files, the name, address and hash of the one that the node would take."""
    for release in (each for each in index.releases(name) if each.version == version):
        for file in release.files:
            (sha256,) = index.hashes(release._replace(files=(file,)))
            if sha256 in hashes:
                return file.filename, file.url_without_fragment, sha256
    raise SourceError(f"The package index has no locked file of {name} {version} for this node.")


def _package_jobs(changes: Mapping[str, Mapping[str, Any]]) -> Iterator[needs.Job]:
    """Each with the sources that the role's jobs before it would have added for good."""
    for change in changes.values():
        sources: needs.Job = {}
        for job in needs.package_jobs(change):
            sources |= {key: job[key] for key in SOURCES if job.get(key)}
            # Where it has local files, its versioned packages are those, and no source has them.
            install = {name: each for name, each in job.get("install", {}).items() if not (each and job.get("files"))}
            if install:
                yield {**sources, "install": install, "holds": job.get("holds", {})}


def merged(kits: Sequence[Kit]) -> list[Kit]:
    """Nodes with one entry in the lock file may still differ, in their kernels above all."""
    found: dict[str, Kit] = {}
    for kit in kits:
        earlier = found.get(kit["name"], kit)
        found[kit["name"]] = kit | {key: earlier[key] | kit[key] for key in ("files", "conda", "packages")}
    return list(found.values())
