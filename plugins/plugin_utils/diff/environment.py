"""A virtual environment with exact wheels, on a Python of its own."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from packaging.requirements import Requirement

from ...module_utils import environments
from .. import recipes
from ..errors import InputError
from ..recipes import Environment
from ..sources.wheels import as_requirements
from .change import Change, some


def want_environment(change: Change, environment: Environment, title: str) -> Collection[str]:
    """Returns the names of the packages that it has, or is to have."""
    context, python = change.context, recipes.python(environment.python)
    change.want_packages(f"Python {environment.python}", python, python.specs)
    state = context.node.managed["environments"].get(environment.path)
    locked = environments.pins("\n".join(context.supply.locked_wheels(environment)))
    if unmet := [each for each in environment.added if locked and not _is_met(Requirement(each), locked)]:
        difference = f"{some(unmet)} is asked for with {environment.name}"
        raise InputError(f"The lock file no longer fits the wishes: {difference}. Run `gpuready lock`.")
    job = {
        "path": environment.path,
        "prefix": python.prefix,
        "python": environment.python,
        "index": context.supply.settings.pypi_index,
        "first_index": environment.first_index,
    }
    if not state or not state["required"]:
        change.why.append(f"install {title}")
    elif locked and (locked != state["required"] or not locked.items() <= state["installed"].items()):
        change.why.append(f"bring {title} to the locked wheels")
    elif differing := {*environment.added} ^ {*state["added"]}:
        change.why.append(f"change {some(differing)} beside {title}")
    elif not locked and (beyond := _beyond_bounds(environment, state["installed"])):
        change.why.append(f"bring {title} back to {some(beyond)}")
    else:
        if state["damaged"] or not state["python"]:
            change.why.append(f"repair {some(state['damaged']) or environment.path}")
            change.data["wheels"].append(job)
        return list(state["required"])
    if context.offline:
        return list(locked or (state or {}).get("required", ()))
    requirements = as_requirements(context.supply.wheels_to_install(environment), environment.added)
    change.data["wheels"].append({**job, "requirements": requirements})
    return environments.pins(requirements)


def _beyond_bounds(environment: Environment, installed: Mapping[str, str]) -> list[str]:
    """The requirements that an upgrade by hand has broken, or that are newer than the environment."""
    asked = map(Requirement, (*environment.requirements, *environment.added))
    present = (each for each in asked if not each.marker and environments.canonical(each.name) in installed)
    return [str(each) for each in present if not _is_met(each, installed)]


def _is_met(requirement: Requirement, pins: Mapping[str, str]) -> bool:
    version = pins.get(environments.canonical(requirement.name))
    # A marker may have left it out.
    return requirement.specifier.contains(version, prereleases=True) if version else bool(requirement.marker)
