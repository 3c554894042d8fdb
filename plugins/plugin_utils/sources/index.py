"""The releases that a package index has for one Python, and what each needs. None of their code is run."""

from __future__ import annotations

import hashlib
import importlib.metadata
import io
import os
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import unearth
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import PyPIClient

from ..request import Host
from ..versions import below, order

TIMEOUT = 120
BLOCK = 1 << 18
# In a wheel, and in a source archive.
METADATA = re.compile(r"[^/]+\.dist-info/METADATA|[^/]+/(?:PKG-INFO|(?:[^/]+/)?[^/]+\.egg-info/requires\.txt)")


class Release(NamedTuple):
    name: str
    version: str
    files: tuple[unearth.Link, ...]  # the best first


class Index:
    def __init__(self, urls: Sequence[str], python: str, host: Host) -> None:
        """A project comes from the first of the `urls` that has it. An empty one stands for PyPI."""
        # For names such as functools32-3.2.3-2.tar.gz. unearth has no other switch for it.
        os.environ["UNEARTH_LOOSE_FILENAME"] = "1"
        # unearth passes over an index on plain HTTP unless it is told that this is meant.
        plain = [urlsplit(url).netloc.rpartition("@")[2] for url in urls if url.startswith("http:")]
        self.client = PyPIClient(trusted_hosts=plain, timeout=TIMEOUT, follow_redirects=True)
        self.client.auth = MultiDomainBasicAuth(prompting=False, index_urls=list(filter(None, urls)))
        options: dict[str, Any] = {"session": self.client, "target_python": _target(python, host)}
        self.finders = [
            unearth.PackageFinder(index_urls=filter(None, [url]), prefer_binary=[":all:"], **options) for url in urls
        ]

    def releases(self, name: str) -> list[Release]:
        """The newest first, but those with a wheel before those without, and the yanked ones last."""
        found = next(filter(None, (list(each.find_all_packages(name, allow_yanked=True)) for each in self.finders)), [])
        files: dict[str, list[unearth.Link]] = {}
        for package in found:
            files.setdefault(str(order(package.version or "0")), []).append(package.link)
        return [
            Release(name, version, tuple(link for link in links if link.is_wheel == links[0].is_wheel))
            for version, links in files.items()
        ]

    def hashes(self, release: Release) -> list[str]:
        """As the index lists them, or else of the files as they are now."""
        return sorted(
            (file.hash_option or {}).get("sha256", [""])[0] or hashlib.sha256(self._get(file)).hexdigest()
            for file in release.files
        )

    def requirements(self, release: Release) -> list[str]:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self._metadata(release.files[0]).items():
                Path(folder, PurePosixPath(name).name).write_bytes(content)
            return importlib.metadata.PathDistribution(Path(folder)).requires or []

    def _metadata(self, file: unearth.Link) -> dict[str, bytes]:
        if file.is_wheel and file.dist_info_link:
            return {"METADATA": self._get(file.dist_info_link)}
        if file.filename.endswith((".whl", ".zip")):
            with zipfile.ZipFile(io.BufferedReader(_RemoteFile(self.client, file.url), BLOCK)) as zipped:
                return {name: zipped.read(name) for name in filter(METADATA.fullmatch, zipped.namelist())}
        with tarfile.open(fileobj=io.BytesIO(self._get(file))) as tar:
            members = {name: tar.extractfile(name) for name in filter(METADATA.fullmatch, tar.getnames())}
            return {name: member.read() for name, member in members.items() if member}

    def _get(self, file: unearth.Link) -> bytes:
        return self.client.get(file.url).raise_for_status().content


def _target(python: str, host: Host) -> unearth.TargetPython:
    major, minor = order(python).release
    # Linux builds of 2.7 have wide Unicode, and until 3.8 the ABI also named the allocator.
    abi = f"cp{major}{minor}{'m' * below(python, '3.8')}{'u' * below(python, '3')}"
    manylinux = [f"manylinux_2_{each}" for each in range(order(host.glibc or "2.28").minor, 4, -1)]
    platforms = [f"{each}_{host.arch}" for each in (*manylinux, "manylinux2014", "linux")]
    # A series that has ended is installed at its last release, whichever that is.
    return unearth.TargetPython((major, minor, 99), [abi], "cp", platforms)


class _RemoteFile(io.RawIOBase):
    """Fetches the parts that are read, since a wheel's metadata is a few kilobytes in hundreds of megabytes."""

    def __init__(self, client: PyPIClient, url: str) -> None:
        self.client, self.url, self.position = client, url, 0
        first = self._get(0, 1)
        is_partial = "Content-Range" in first.headers
        self.whole = b"" if is_partial else first.content
        self.size = int(first.headers["Content-Range"].rpartition("/")[2]) if is_partial else len(self.whole)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        start, end = self.position, min(self.position + len(buffer), self.size)
        part = self.whole[start:end] if self.whole or start >= end else self._get(start, end).content
        buffer[: len(part)] = part
        self.position += len(part)
        return len(part)

    def _get(self, start: int, end: int) -> Any:
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        return self.client.get(self.url, headers=headers).raise_for_status()
