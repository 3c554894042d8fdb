"""The Bazels that a node has. gpuready's lie side by side, each with a launcher."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..module_utils import layout
from .parts import ADOPTED, CONDA, LOCAL, UPSTREAM
from .request import Offer, Wish
from .versions import covers, leading, order

if TYPE_CHECKING:
    from .node import Node

COMMAND = f"{layout.LAUNCHERS}/bazel"
BINARY_ORIGINS = (UPSTREAM, LOCAL)


def home(version: str, origin: str) -> str:
    return layout.prefix("bazel", f"{version}-{origin}" if origin in BINARY_ORIGINS else version)


def launcher(version: str, origin: str) -> str:
    return f"{home(version, origin)}/launcher"


def kept(node: Node, wish: Wish) -> Iterator[Offer]:
    """Of those that grant the wish, the one in use, or else the newest."""
    in_use = node.facts["bazel"] or {"managed": True, "version": ""}
    if not in_use["managed"]:
        yield from [Offer("bazel", ADOPTED, in_use["version"], kept=True)] * bool(in_use["version"])
        return

    def rank(offer: Offer) -> tuple[object, ...]:
        is_linked = node.managed["links"].get(COMMAND) == launcher(offer.version, offer.origin)
        return offer.version == in_use["version"], is_linked, order(offer.version)

    fitting = [
        offer
        for offer in installed(node)
        if wish.origin in ("", offer.origin) and (not wish.version or covers(wish.version, offer.version))
    ]
    yield from sorted(fitting, key=rank)[-1:]


def installed(node: Node) -> Iterator[Offer]:
    yield from (Offer("bazel", CONDA, version, kept=True) for version in node.versions_of("bazel"))
    for path in node.managed["bazel_binaries"]:
        version, _, origin = os.path.basename(path).removeprefix("bazel-").partition("-")
        if origin in BINARY_ORIGINS and version and version == leading(version):
            yield Offer("bazel", origin, version, kept=True)
