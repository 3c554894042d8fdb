"""The wheels and source builds that could grant a wish for a framework, the newest first."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from . import hardware
from .catalog import Catalog, Row
from .parts import (
    ANYWHERE,
    BUILT,
    NOWHERE,
    PYPI,
    UPSTREAM,
    Build,
    Framework,
    Keras,
    Wheel,
)
from .request import Host, Request, Wish, keras_backend
from .versions import above, compare, covers, leading, order, within


def frameworks(catalog: Catalog, request: Request, wish: Wish) -> list[Framework]:
    make: Callable[..., Framework]
    if wish.layer == "keras":
        make, rows = Keras, catalog.rows("keras")
    elif wish.from_source or wish.layer == "torch7":
        make, rows = Build, catalog.rows("builds", framework=wish.layer)
    else:
        make, rows = Wheel, catalog.rows("wheels", framework=wish.layer, arch=request.host.arch)
    # A site's row comes last, and so takes a release over from a built-in row that lists others too.
    releases = {(release, row.get("variant", "")): row for row in rows for release in row.words("releases")}
    wanted = _wanted(releases, wish)
    if request.offers is None and not (wish.variant or wish.near):
        # Without a variant, pip gives what PyPI has.
        wanted = {key: row for key, row in wanted.items() if row.get("origin") != UPSTREAM} or wanted
    found = [_framework(catalog, request, wish, make, *key, row) for key, row in wanted.items()]
    if not found and wish.version:
        found = [_framework(catalog, request, wish, make, wish.version, wish.variant, None)]
    found.sort(key=lambda part: (order(part.version), order(getattr(part, "cuda", "") or "0")), reverse=True)
    return [
        *_kept_frameworks(catalog, request, wish, make, releases),
        *(part for part in found if part.origin != NOWHERE or wish.version),
    ]


def _wanted(releases: dict[tuple[str, str], Row], wish: Wish) -> dict[tuple[str, str], Row]:
    # JAX's variant is the major alone, so cu12 takes cu126 and the other way round.
    variant = {
        key: row for key, row in releases.items() if key[1].startswith(wish.variant) or wish.variant.startswith(key[1])
    }
    if not wish.version:
        return variant
    exact = {key: row for key, row in variant.items() if key[0] == wish.version}
    listed = {key: row for key, row in variant.items() if covers(wish.version, key[0])}
    return exact or listed or {key: row for key, row in variant.items() if compare(wish.version, key[0]) == 0}


def _kept_frameworks(
    catalog: Catalog,
    request: Request,
    wish: Wish,
    make: Callable[..., Framework],
    releases: dict[tuple[str, str], Row],
) -> Iterator[Framework]:
    for offer in request.offers or ():
        if offer.layer != wish.layer or (offer.origin == BUILT) != (make is Build):
            continue
        # A build's variant tells its inputs apart, which is not the solver's concern.
        variant, wished = ("", "") if make is Build else (offer.variants[0], wish.variant)
        has_version = not wish.version or covers(wish.version, offer.version)
        if has_version and wish.python in ("", offer.python or wish.python) and variant.startswith(wished):
            row, python = releases.get((offer.version, variant)), offer.python or wish.python
            part = _framework(catalog, request, replace(wish, python=python), make, offer.version, variant, row)
            if part.origin != NOWHERE:
                yield replace(part, kept=True)


def _framework(
    catalog: Catalog,
    request: Request,
    wish: Wish,
    make: Callable[..., Framework],
    version: str,
    variant: str,
    row: Row | None,
) -> Framework:
    is_plan = request.offers is not None
    # In a plan, Keras gets its backend's.
    python = wish.python or (
        "" if is_plan and make is Keras else _default_python(catalog, row["python"] if row else "")
    )
    like = row or (_latest_wheel(catalog, request.host, wish.layer, variant) if make is Wheel else None)
    is_guess = variant and not row and (wish.layer == "torch" or not like)
    origin = UPSTREAM if make is Build or is_guess else (row or Row()).get("origin", PYPI)
    # PyTorch alone has an index of its own.
    if wish.origin not in ("", origin) or (is_plan and make is Wheel and origin == UPSTREAM and wish.layer != "torch"):
        origin = NOWHERE
    common: dict[str, Any] = {"name": wish.layer, "version": version, "variant": variant, "row": row}
    common["python"] = "" if wish.layer == "torch7" else python
    common["origin"] = ANYWHERE if not is_plan and origin != NOWHERE and not wish.near else origin
    if is_plan and make is Keras:
        common["backend"] = keras_backend([each.layer for each in request.wishes])
    if make is not Wheel:
        return make(**common)
    common["cuda"] = row["cuda"] if row else _cuda_of(variant)
    if is_plan:
        return make(package=like["package"] if like else wish.layer, **_cuda_libraries(catalog, request, row), **common)
    may_use_host = row is not None and "[" in row["package"] and not wish.with_extra
    if wish.with_runtime:
        common["runtime"] = _cuda_libraries(catalog, request, row).get("runtime", ())
    return make(may_use_host=may_use_host, is_assumed=not (wish.variant or wish.near or wish.origin), **common)


def _latest_wheel(catalog: Catalog, host: Host, name: str, variant: str) -> Row | None:
    """The best guide to how a release that the catalog lacks is packaged."""
    rows = [row for row in catalog.rows("wheels", framework=name, arch=host.arch) if row["variant"].startswith(variant)]
    return max(rows, key=lambda row: order(row.words("releases")[-1]), default=None)


def _cuda_libraries(catalog: Catalog, request: Request, row: Row | None) -> dict[str, Any]:
    """Those that the role gives a wheel, as far as the GPUs can use them."""
    if not row:
        return {}
    last = _last_cudnn(catalog, request.host.gpus)
    cudnn = re.search(r"cudnn=([\d.]+)", row["runtime"])
    return {
        "runtime": () if cudnn and above(cudnn[1], last) else tuple(filter(None, row["runtime"].split(";"))),
        "last_cudnn": last if row["newest_cudnn"] == "yes" else "",
    }


@cache
def _last_cudnn(catalog: Catalog, gpus: tuple[str, ...]) -> str:
    limits = (leading(hardware.by_text(catalog, text).limit("last_cudnn")[0]) for text in gpus)
    return min(filter(None, limits), key=order, default="")


def _cuda_of(variant: str) -> str:
    """cu126 is 12.6, cu92 is 9.2, and JAX's cu12 is 12.0."""
    digits = leading(re.sub("^cu", "", variant))
    if not digits:
        return ""
    return f"{digits}.0" if len(digits) == 2 and digits.startswith("1") else f"{digits[:-1]}.{digits[-1]}"


@cache
def _default_python(catalog: Catalog, allowed: str) -> str:
    """The oldest Python with a year of support left, for which most packages have wheels; else the newest that fits."""
    next_year = f"{int(catalog.date[:4]) + 1}{catalog.date[4:7]}"
    fitting = sorted(
        (row for row in catalog.rows("python") if within(row["version"], allowed)),
        key=lambda row: order(row["version"]),
    )
    supported = [row for row in fitting if row["end_of_life"] >= next_year]
    return (supported[:1] or fitting[-1:] or [Row(version="")])[0]["version"]
