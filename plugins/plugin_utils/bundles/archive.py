"""A bundle's file: a manifest, and files that are named by their hashes. docs/bundles.md describes the format."""

from __future__ import annotations

import hashlib
import json
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError, SourceError

FORMAT = 1
MANIFEST = "manifest.json"
# The ZIP's comment, with which the file ends: this, and the SHA-256 of every byte before that hash.
SEAL = b"gpuready bundle, SHA-256 "
HASH_LENGTH = 64
BLOCK = 1 << 20
# What one entry of a lock file needs.
Kit = dict[str, Any]


def write(path: Path, kits: Sequence[Kit], folder: Path) -> str:
    """`folder` has the kits' files. Returns the hash that seals the bundle."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT, "kits": kits}, indent=1))
        for sha256 in sorted({each for kit in kits for each in kit["files"].values()}):
            archive.write(folder / sha256, f"files/{sha256}")
        archive.comment = SEAL + bytes(HASH_LENGTH)
    with path.open("r+b") as file:
        sha256 = _hash_of_all_but_the_seal(file)
        file.write(sha256.encode())
    return sha256


def read(path: str) -> list[Kit]:
    """Reads all of it, to be sure that it is as it was written."""
    try:
        with open(path, "rb") as file:
            if _hash_of_all_but_the_seal(file).encode() != file.read():
                raise SourceError(
                    f"{path} is damaged, or is not a bundle: it does not have the SHA-256 that it ends with. "
                    "Nothing was taken from it. Copy it again."
                )
            manifest = json.loads(zipfile.ZipFile(file).read(MANIFEST))
    except OSError as error:
        raise InputError(f"Cannot read the bundle {path}: {error.strerror}.") from error
    if manifest["format"] > FORMAT:
        raise InputError(f"{path} has format {manifest['format']}, and this gpuready reads up to {FORMAT}. Upgrade it.")
    return list(manifest["kits"])


def extract(archive: zipfile.ZipFile, sha256: str, destination: str) -> None:
    with archive.open(f"files/{sha256}") as source, open(destination, "wb") as target:
        shutil.copyfileobj(source, target, BLOCK)


def _hash_of_all_but_the_seal(file: BinaryIO) -> str:
    """Leaves the file at the start of the seal's hash."""
    digest, length = hashlib.sha256(), file.seek(0, 2) - HASH_LENGTH
    file.seek(0)
    for start in range(0, length, BLOCK):
        digest.update(file.read(min(BLOCK, length - start)))
    return digest.hexdigest()
