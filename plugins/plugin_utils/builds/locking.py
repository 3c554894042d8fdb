"""What the lock file holds of a source build."""

from __future__ import annotations

from typing import Any

from .. import recipes
from ..parts import Build
from ..solver import Stack
from ..sources.supply import Supply
from . import dependencies
from .identity import Identity, is_built
from .inputs import recipe_for

Pins = dict[str, list[str]]


def locked(supply: Supply, stack: Stack) -> tuple[dict[str, Any], dict[str, Pins]]:
    """By framework, its source; and the pins of what its wheel needs, which are known once the node has that wheel."""
    before = supply.locked or (supply.preferred or {}).get("packages", {})
    sources, pins = {}, {}
    for build in (part for part in stack.values() if isinstance(part, Build) and is_built(part, supply.settings)):
        identity = Identity(supply, stack, build)
        held = identity.locked_in(before)
        revision = identity.revision(recipe_for(supply, stack, build), held)
        sources[build.name] = {"source": identity.source, "revision": revision}
        earlier = before.get("wheels", {}).get(build.name, {}) if held else {}
        result = next(filter(None, (each["result"] for each in identity.on_node(revision).values())), None)
        if found := _pins(supply, stack, build, result, earlier) if result and build.python else earlier:
            pins[build.name] = found
    return sources, pins


def _pins(supply: Supply, stack: Stack, build: Build, result: dict[str, Any], earlier: Pins) -> Pins:
    node, settings = supply.node, supply.settings
    state = node.managed["environments"].get(node.environment_in_use(build.name), {}) if supply.keeps_installed else {}
    wanted = [
        *dependencies.named_by(result),
        *dependencies.beside(node.catalog, build),
        *recipes.additions(stack, settings, build.name),
    ]
    kept = list(earlier) or dependencies.as_pins(state.get("required", {}))
    pins = dependencies.resolve(wanted, build.python, node.host, settings, supply.memo, kept)
    return dependencies.without(pins, dependencies.distribution(result))
