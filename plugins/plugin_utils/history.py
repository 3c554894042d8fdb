"""The stacks that a node has had, which `gpuready rollback` goes back to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..module_utils import layout, records
from .errors import GpureadyError
from .node import BUILD_TAG, ENVIRONMENT, Node
from .parts import ADOPTED, Part
from .request import FRAMEWORKS, Wish
from .solver import Stack

MOST_KEPT = 5
Pins = dict[str, dict[str, str]]


def present(node: Node) -> Pins:
    driver = node.installed_driver
    return {
        offer.layer: _pin(offer.layer, offer.version, offer.origin, "".join(offer.variants[:1]), offer.python)
        for offer in (*([driver.offer] if driver else ()), *node.kept([]))
    }


def noting(node: Node, stack: Stack, built: Iterable[str] = ()) -> dict[str, str] | None:
    """The record as it should be before the node goes to `stack`, if that means leaving a release.

    `built` are the environments of the stack's source builds, whose names tell two builds of a release apart.
    """
    before, after = present(node), {layer: _of_part(part) for layer, part in stack.items()}
    for match in filter(None, map(ENVIRONMENT.fullmatch, built)):
        after[match["name"]]["variant"] = match["variant"]
    stacks = node.managed["stacks"]
    is_moving = any(before[layer] != after[layer] for layer in before.keys() & after.keys())
    # After a run that broke off, the node is between two stacks, and that is nothing to go back to.
    if not is_moving or (stacks and stacks[-1]["to"] == after and _is_between(before, stacks[-1])):
        return None
    record = {"stacks": [*stacks, {"from": before, "to": after}][-MOST_KEPT:]}
    return {"path": layout.EARLIER_STACKS, "content": records.render(record)}


def previous(node: Node) -> Pins:
    now = present(node)
    for entry in reversed(node.managed["stacks"]):
        if any(now.get(layer) != pin for layer, pin in entry["from"].items()):
            return dict(entry["from"])
    raise GpureadyError("There is no earlier stack to go back to: gpuready has replaced no release on this node.")


def wishes(pins: Mapping[str, Mapping[str, str]], asked: Sequence[Wish]) -> list[Wish]:
    """A layer that the variables leave out stays out."""
    layers = {*FRAMEWORKS, *(wish.layer for wish in asked)}
    return [_wish(layer, pin) for layer, pin in pins.items() if layer in layers]


def _wish(layer: str, pin: Mapping[str, str]) -> Wish:
    origin, is_built = "" if pin["source"] == ADOPTED else pin["source"], pin["variant"].startswith(BUILD_TAG)
    return Wish(layer, pin["version"], pin["variant"], origin, pin["python"], from_source=is_built)


def _is_between(now: Pins, entry: dict[str, Any]) -> bool:
    return all(pin in (entry["from"].get(layer), entry["to"].get(layer)) for layer, pin in now.items())


def _of_part(part: Part) -> dict[str, str]:
    variant = getattr(part, "kernel_module", getattr(part, "variant", ""))
    return _pin(part.layer, part.version, part.origin, variant, getattr(part, "python", ""))


def _pin(layer: str, version: str, origin: str, variant: str, python: str) -> dict[str, str]:
    # A wheel's environment does not tell which index it came from.
    source = "" if layer in FRAMEWORKS else origin
    return {
        "version": version,
        "source": source,
        "variant": variant * (layer in ("driver", *FRAMEWORKS)),
        "python": python,
    }
