"""Whether a release is known, and can be had."""

from __future__ import annotations

from ..catalog import Catalog
from ..findings import Finding, refuse, unknown
from ..parts import NOWHERE, UPSTREAM, Bazel, Cuda, Driver, Framework, Library, Part
from .frameworks import CPU_ONLY
from .registry import rule

TABLES = {"driver": "drivers", "framework": "wheels"}


@rule("unknown-release", Part)
def unknown_release(catalog: Catalog, part: Part) -> Finding | None:
    """The release is in the catalog."""
    if part.row or not isinstance(part, Driver | Cuda | Library | Bazel | Framework):
        return None
    if isinstance(part, Framework) and part.variant == CPU_ONLY:
        return None
    return unknown(f"{part} is not in the catalog of {catalog.date}", _newest_source(catalog, part))


@rule("not-offered", Part)
def not_offered(catalog: Catalog, part: Part) -> Finding | None:
    """One of the chosen sources has the release."""
    if part.origin != NOWHERE:
        return None
    message = f"no source that can be used here offers {part.title} {part.version}"
    if isinstance(part, Framework):
        message = f"no source that can be used here offers {part}"
        if part.name == "jax" and part.row and part.row["origin"] == UPSTREAM:
            message += ": its CUDA build is not on PyPI, and Google's own list of files has no hashes"
    elif isinstance(part, Driver) and part.kernel_module:
        message += f" with the {part.kernel_module} kernel module"
    return refuse(message, "Use another version or source.", part.row or _newest_source(catalog, part))


def _newest_source(catalog: Catalog, part: Part) -> str:
    rows = catalog.rows(TABLES.get(part.kind, part.kind))
    return ([row for row in rows if row.get("framework") == part.layer] or rows)[-1].source
