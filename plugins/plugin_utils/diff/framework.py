"""A framework from wheels: a Python of its own, an environment per release, and links to the one in use."""

from __future__ import annotations

from ...module_utils import environments, layout
from .. import recipes
from ..parts import Wheel
from ..sources.wheels import as_requirements
from .change import BANNER, Change, Context


def framework(context: Context, name: str) -> Change:
    change, wheel = Change(context), context.stack.get(name)
    if not isinstance(wheel, Wheel):
        return change
    python, path = recipes.python(wheel.python), recipes.environment(wheel)
    change.want_packages(f"Python {wheel.python}", python, python.specs)
    state = context.node.managed["environments"].get(path)
    locked = environments.pins("\n".join(context.supply.locked.get("wheels", {}).get(name, ())))
    job = {"path": path, "prefix": python.prefix, **context.supply.indexes(wheel)}
    if not state or not state["required"] or (locked and not locked.items() <= state["installed"].items()):
        change.why.append(f"bring {wheel} to the locked wheels" if state and state["required"] else f"install {wheel}")
        if not context.offline:
            change.data["wheels"].append({**job, "requirements": as_requirements(context.supply.wheel_pins(wheel))})
    elif state["damaged"] or not state["python"]:
        change.why.append(f"repair {', '.join(state['damaged']) or path}")
        change.data["wheels"].append(job)
    change.want_file(f"{path}/launcher", f'#!/bin/sh\n{BANNER}exec {path}/bin/python "$@"\n', "0755")
    change.want_link(f"{layout.ENVIRONMENTS}/{name}", path)
    change.want_link(f"{layout.LAUNCHERS}/{name}-python", f"{path}/launcher")
    return change
