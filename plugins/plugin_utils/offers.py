"""The catalog's record of what each source offers, for the commands that work offline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from .catalog import Catalog
from .parts import ANYWHERE, CONDA, DISTRO, LOCAL, NVIDIA, RUNFILE, UPSTREAM
from .request import Host, Offer, Wish
from .versions import above, below, major


@cache
def published(catalog: Catalog, anywhere: bool = False) -> tuple[Offer, ...]:
    """Every release in the catalog, as its makers publish it, and whatever else may be pinned."""
    releases = {
        ("driver", RUNFILE): [row["version"] for row in catalog.rows("drivers")],
        ("cuda", NVIDIA): [row["version"] for row in catalog.rows("cuda")],
        ("cudnn", NVIDIA): [row["version"] for row in catalog.rows("cudnn")],
        ("nccl", NVIDIA): [row["version"] for row in catalog.rows("nccl")],
        ("bazel", UPSTREAM): [row["version"] for row in catalog.rows("bazel")],
    }
    return tuple(
        Offer(layer, ANYWHERE if anywhere else origin, version, exact=False)
        for (layer, origin), known in releases.items()
        for version in dict.fromkeys([*known, ""])
    )


def drivers(catalog: Catalog, host: Host) -> tuple[Offer, ...]:
    if not host.system:
        return tuple(
            Offer("driver", NVIDIA, offer.version, exact=False)
            for offer in published(catalog)
            if offer.layer == "driver"
        )
    return tuple(
        Offer(
            "driver", origin, row["version"] or row["branch"], bool(row["version"]), tuple(row.words("kernel_modules"))
        )
        for origin in (DISTRO, NVIDIA)
        for row in catalog.rows("driver_offers", system=host.system, origin=origin)
        if host.arch in row.words("arch")
    )


def conda(catalog: Catalog, host: Host) -> tuple[Offer, ...]:
    return tuple(
        Offer(
            row["layer"], CONDA, row["version"], variants=tuple(row.words("cuda_major")), cxx_runtime=row["cxx_runtime"]
        )
        for row in catalog.rows("conda_offers", arch=host.arch)
    )


def bazel_releases(catalog: Catalog, host: Host) -> tuple[Offer, ...]:
    """Those that its makers have built for the processor, and whatever else may be pinned."""
    built = [row["version"] for row in catalog.rows("bazel") if not row["arch"] or host.arch in row.words("arch")]
    return tuple(Offer("bazel", UPSTREAM, version, exact=False) for version in [*built, ""])


def distribution(catalog: Catalog, host: Host) -> tuple[Offer, ...]:
    """Its toolkit and libraries."""
    return tuple(
        Offer(row["layer"], DISTRO, row["version"], variants=tuple(row.words("cuda_major")))
        for row in catalog.rows("vendor_offers", system=host.system, origin=DISTRO)
        if host.arch in row.words("arch")
    )


def nvidia_repository(catalog: Catalog, host: Host) -> tuple[Offer, ...]:
    """The toolkits that it has for a system, and every library that has a build for one of them."""
    span = catalog.row("vendor_offers", system=host.system, origin=NVIDIA)
    if not span or host.arch not in span.words("arch"):
        return ()
    known = (row["version"] for row in catalog.rows("cuda"))
    toolkits = [each for each in known if not below(each, span["version"]) and not above(each, span["last_version"])]
    builds = [
        *(("cudnn", row["version"], row["cuda_major"]) for row in catalog.rows("cudnn")),
        *(("nccl", row["version"], each) for row in catalog.rows("nccl") for each in row.words("cuda_majors")),
    ]
    # Earlier libraries were in a repository of their own, which gpuready does not use.
    majors = {major(each) for each in toolkits if not below(each, "11")}
    return (
        *(Offer("cuda", NVIDIA, each, exact=False) for each in toolkits),
        *(Offer(layer, NVIDIA, version, variants=(cuda,)) for layer, version, cuda in builds if cuda in majors),
    )


def recorded(catalog: Catalog, host: Host, wishes: Sequence[Wish] = ()) -> tuple[Offer, ...]:
    """Any release can be had as a file, but only by those who ask for that."""
    as_files = (
        replace(offer, origin=wish.origin)
        for wish in wishes
        for offer in published(catalog)
        if offer.layer == wish.layer and wish.origin in {LOCAL, RUNFILE} - {offer.origin}
    )
    sources = (drivers(catalog, host), conda(catalog, host), distribution(catalog, host), published(catalog), as_files)
    return tuple(chain(*sources))
