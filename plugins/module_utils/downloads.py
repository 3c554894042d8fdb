"""Fetch files into the node's cache, checked against their hashes."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPException

from ansible.module_utils.urls import open_url

from . import layout

PARALLEL = 6
TIMEOUT = 120
PROXY_OPTION = {"type": "str", "no_log": True}


class DownloadError(Exception):
    pass


def use_proxy(proxy: str | None) -> None:
    """Set here rather than with the `environment` keyword, which would show a password in the process list."""
    if proxy:
        os.environ.update(http_proxy=proxy, https_proxy=proxy)


@contextmanager
def through(proxy: str | None) -> Iterator[None]:
    """For gpuready's own downloads in a module that also runs apt or dnf, which keep their own settings."""
    before = dict(os.environ)
    use_proxy(proxy)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def fetch_all(base_url: str, files: list[dict[str, str]]) -> list[str]:
    """Each of `files` has a `file` below the base URL and a `sha256`. Returns their paths in the cache."""
    with ThreadPoolExecutor(PARALLEL) as pool:
        return list(pool.map(lambda each: _fetch(base_url, each["file"], each["sha256"]), files))


def _fetch(base_url: str, file: str, expected: str) -> str:
    subdir, name = file.split("/")
    return fetch(f"{base_url.rstrip('/')}/{file}", os.path.join(layout.DOWNLOADS, subdir, name), expected)


def fetch(url: str, path: str, expected: str) -> str:
    """`expected` is the file's SHA-256."""
    folder, name = os.path.split(path)
    if is_at(path, expected):
        return path
    try:
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            partial = os.path.join(staging, name)
            with open_url(url, timeout=TIMEOUT) as response, open(partial, "wb") as target:
                shutil.copyfileobj(response, target)
            if sha256(partial) != expected:
                raise DownloadError(f"{name} does not have the SHA-256 that its source lists, so it was not installed.")
            os.replace(partial, path)
    except (OSError, HTTPException) as error:
        raise DownloadError(f"Cannot download {name}: {error}") from error
    return path


def is_at(path: str, expected: str) -> bool:
    return os.path.exists(path) and sha256(path) == expected


def sha256(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()
