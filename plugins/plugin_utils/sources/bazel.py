"""Bazel as its makers release it: from GitHub, or from gpuready_files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .. import hashes
from ..errors import SourceError
from ..parts import LOCAL, Part
from ..request import Offer
from ..versions import below, covers
from .files import LocalFile

if TYPE_CHECKING:
    from .supply import Supply

FIRST_BARE_BINARY = "0.14"


def file_name(version: str, arch: str) -> str:
    platform = f"linux-{arch.replace('aarch64', 'arm64')}"
    is_installer = version and below(version, FIRST_BARE_BINARY)
    release = version if version.count(".") == 2 else f"{version}*"
    return f"bazel-{release}-installer-{platform}.sh" if is_installer else f"bazel-{release}-{platform}"


def url(supply: Supply, part: Part) -> str:
    name = file_name(part.version, supply.node.host.arch)
    return f"{supply.settings.github.rstrip('/')}/bazelbuild/bazel/releases/download/{part.version}/{name}"


def local_files(supply: Supply, pin: str = "") -> list[LocalFile]:
    return [file for file in supply.files if file.layer == "bazel" and (not pin or covers(pin, file.version))]


def local_offers(supply: Supply) -> list[Offer]:
    return list(dict.fromkeys(Offer("bazel", LOCAL, file.version) for file in local_files(supply)))


def local_file(supply: Supply, part: Part) -> LocalFile | None:
    """Of a release's binary and its installer, only the one that is locked will do."""
    names = _lock(supply).get("files")
    return next((file for file in local_files(supply, part.version) if not names or file.name in names), None)


def wanted_name(supply: Supply, part: Part) -> str:
    return str(next(iter(_lock(supply).get("files", ())), file_name(part.version, supply.node.host.arch)))


def locked_hash(supply: Supply) -> str:
    return str(next(iter(_lock(supply).get("sha256", {}).values()), ""))


def upstream_hash(supply: Supply, part: Part) -> str:
    """The locked one or the catalog's, either of which a mirror cannot forge; or else the one beside the file."""
    row = supply.node.catalog.row("bazel", version=part.version)
    if known := locked_hash(supply) or (row and row.get(f"sha256_{supply.node.host.arch}")):
        return known
    address = f"{url(supply, part)}.sha256"
    remedy = f"Set gpuready_github to a mirror, or put {wanted_name(supply, part)} in gpuready_files."
    return supply.memo(("bazel", address), lambda: hashes.published(address, "gpuready_github", remedy))


def locked(supply: Supply, part: Part) -> dict[str, Any]:
    """Its entry among a lock file's `vendor` packages."""
    name = wanted_name(supply, part)
    if part.origin != LOCAL:
        sha256 = upstream_hash(supply, part)
    elif file := local_file(supply, part):
        name, sha256 = file.name, supply.digest(file)
    else:
        raise SourceError(f"{part} cannot be locked: gpuready_files lacks {name}.")
    return {"packages": {}, "files": [name], "sha256": {name: sha256}}


def _lock(supply: Supply) -> dict[str, Any]:
    return dict(supply.locked.get("vendor", {}).get("bazel", {}))
