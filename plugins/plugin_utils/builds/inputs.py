"""A recipe, with what the plan's stack gives it."""

from __future__ import annotations

from ...module_utils import layout
from .. import bazels
from ..catalog import Catalog
from ..parts import ADOPTED, Build
from ..solver import Stack
from ..sources.supply import Supply
from ..versions import above
from .identity import recipe_of
from .recipe import Inputs, Recipe

SYSTEM_COMPILERS = ("/usr/bin/gcc", "/usr/bin/g++")


def toolkit(supply: Supply, stack: Stack) -> str:
    if not (cuda := stack.get("cuda")):
        return ""
    foreign = supply.node.foreign_toolkit() if cuda.origin == ADOPTED else None
    return str(foreign["path"]) if foreign else layout.toolkit(cuda.shown)


def recipe_for(supply: Supply, stack: Stack, build: Build, compilers: tuple[str, str] = SYSTEM_COMPILERS) -> Recipe:
    node = supply.node
    versions = {layer: stack[layer].shown if layer in stack else "" for layer in ("cuda", "cudnn", "nccl")}
    bazel = stack.get("bazel") if build.name == "tensorflow" else None
    if bazel and bazel.origin == ADOPTED:
        command = node.facts["bazel"]["path"]
    else:
        command = bazels.launcher(bazel.version, bazel.origin) if bazel else ""
    inputs = Inputs(
        name=build.name,
        version=build.version,
        python=build.python,
        arch=node.host.arch,
        system=node.host.system,
        **versions,
        toolkit=toolkit(supply, stack),
        cc=compilers[0],
        cxx=compilers[1],
        bazel=bazel.version if bazel else "",
        bazel_command=command,
        is_hermetic=_is_hermetic(node.catalog, build),
        options=dict(supply.settings.details_of(build.name).options),
    )
    return recipe_of(build.name)(inputs)


def _is_hermetic(catalog: Catalog, build: Build) -> bool:
    """Once a framework's build fetches its own CUDA, so do its later releases, whether the catalog has them or not."""
    rows = (row for row in catalog.rows("builds", framework=build.name) if row["hermetic"] == "yes")
    return any(not above(release, build.version) for row in rows for release in row.words("releases"))
