"""The SHA-256 of a file on the controller, and the one that makers publish beside a download."""

from __future__ import annotations

import hashlib
import os
import re
from http import HTTPStatus
from http.client import HTTPException

from .errors import SourceError

LONGEST_LINE, TIMEOUT = 1000, 30


def sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def published(url: str, variable: str, remedy: str) -> str:
    """`variable` names the mirror. No message quotes the address, which may hold a password."""
    # What the nodes download with, so that such a password works alike for both. It is slow to import.
    from ansible.module_utils.urls import open_url

    name = url.rpartition("/")[2]
    try:
        with open_url(url, timeout=TIMEOUT) as response:
            found = re.search(rb"\b[0-9a-f]{64}\b", response.read(LONGEST_LINE))
    except (OSError, HTTPException, ValueError) as error:
        if getattr(error, "code", None) == HTTPStatus.NOT_FOUND:
            raise SourceError(f"{variable} has no {name}. Is there such a release? {remedy}") from error
        reason = getattr(error, "reason", "the address or the answer cannot be read")
        raise SourceError(f"Cannot download {name} ({type(error).__name__}: {reason}). {remedy}") from error
    if not found:
        raise SourceError(f"What {variable} gives for {name} is not a hash. {remedy}")
    return found[0].decode()
