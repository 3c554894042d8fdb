"""Take in what a build has made. Whoever made it is not root, so neither its modes nor its links are believed."""

from __future__ import annotations

import os
import shutil
import tarfile
import zipfile
from email.parser import BytesParser
from pathlib import Path
from typing import Any

from .. import layout, records, removal
from ..archives import READ_ERRORS
from ..commands import StepError
from ..downloads import sha256
from . import store

# Beside the tree itself, the places that its links may lead to: those that only root can write.
TRUSTED = ("/usr/", "/lib/", "/lib64/", "/bin/", f"{layout.HOME}/")


def keep(build: str, record: dict[str, Any], file: str) -> None:
    """`file` is in the build's folder. Once the record names it, the build is finished."""
    path = f"{store.folder(build)}/{file}"
    result: dict[str, Any] = {"file": file, "sha256": sha256(path), "size": os.path.getsize(path)}
    if file == store.TREE_ARCHIVE:
        unpack(build)
    else:
        result["requires"] = requirements(path)
    records.write(f"{store.folder(build)}/{store.RECORD}", {**record, "result": result})


def requirements(wheel: str) -> list[str]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (each for each in archive.namelist() if each.partition("/")[2] == "METADATA")
            metadata = BytesParser().parsebytes(archive.read(name), headersonly=True)
    except (zipfile.BadZipFile, ValueError) as error:
        raise StepError(f"{os.path.basename(wheel)} is not a wheel: {error}") from error
    return [str(each) for each in metadata.get_all("Requires-Dist", [])]


def unpack(build: str) -> None:
    """Put a copy that is root's in the place of the tree."""
    folder = store.folder(build)
    tree, staging = f"{folder}/{store.TREE}", f"{folder}/{store.TREE}~"
    removal.delete([staging])
    try:
        files = extract(f"{folder}/{store.TREE_ARCHIVE}", staging, tree)
    except (*READ_ERRORS, StepError) as error:
        removal.delete([staging])
        raise StepError(f"What the build has installed cannot be used: {error}") from error
    removal.delete([tree])
    os.rename(staging, tree)
    records.write(f"{folder}/{store.TREE_FILES}", {"files": files})


def extract(path: str, staging: str, tree: str) -> dict[str, int | None]:
    """Into `staging`, which will become `tree`. Returns the size of each file, and None for each link."""
    sizes, links = {}, {}
    with tarfile.open(path) as archive:
        for member in archive:
            name = os.path.normpath(member.name)
            if os.path.isabs(name) or ".." in name.split("/"):
                raise StepError(f"{member.name!r} lies outside it")
            target = Path(staging, name)
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if member.issym():
                links[name] = member.linkname
            elif member.isfile() and (content := archive.extractfile(member)):
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                target.chmod(0o755 if member.mode & 0o100 else 0o644)
                sizes[name] = member.size
            elif not member.isdir():
                raise StepError(f"{name!r} is neither a file, a directory nor a symbolic link")
    if not sizes:
        raise StepError("it is empty")
    _link(links, staging, tree)
    return {**sizes, **dict.fromkeys(links)}


def _link(links: dict[str, str], staging: str, tree: str) -> None:
    """Last, so that nothing is written through one. Where they lead is known only once all are there."""
    for name, target in links.items():
        is_inside = target.startswith(f"{tree}/")
        os.symlink(
            os.path.relpath(target, os.path.dirname(f"{tree}/{name}")) if is_inside else target, f"{staging}/{name}"
        )
    allowed = tuple(f"{os.path.realpath(each)}/" for each in (staging, *TRUSTED))
    for name, target in links.items():
        if not f"{os.path.realpath(f'{staging}/{name}')}/".startswith(allowed):
            raise StepError(f"the link {name!r} leads out of it, to {target}")
