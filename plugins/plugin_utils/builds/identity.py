"""What makes two builds the same.

`asked` stands for what the user wants, which a node can be held against without asking any source. A key adds what
that came to: the commit, the compiler, the C library. A build's name adds its compute capabilities.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

from ...module_utils import layout
from ..errors import InputError
from ..node import BUILD_TAG
from ..parts import Build
from ..settings import Settings
from ..solver import Stack
from ..sources.supply import Supply
from ..versions import series
from . import origin
from .recipe import Recipe

RECIPES = {"torch": "PyTorch", "tensorflow": "TensorFlow", "mxnet": "Mxnet", "torch7": "Torch7"}


def recipe_of(name: str) -> type[Recipe]:
    """Imported on demand, as most runs build nothing."""
    title = RECIPES[name]
    return getattr(import_module(f"{__package__}.{title.lower()}"), title)  # type: ignore[no-any-return]


def is_built(build: Build, settings: Settings) -> bool:
    return build.name in RECIPES and not settings.details_of(build.name).from_package


def repository_of(recipe: Recipe, settings: Settings) -> str:
    return settings.details_of(recipe.inputs.name).repository or f"{settings.github.rstrip('/')}/{recipe.repository}"


def fingerprint(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def environment(build: Build, tag: str) -> str:
    return f"{layout.ENVIRONMENTS}/{build.name}-{build.version}-{tag}" + f"-py{build.python}" * bool(build.python)


def tag(key: str, capabilities: Iterable[str]) -> str:
    return BUILD_TAG + fingerprint(key, list(capabilities))[:8]


class Identity:
    """Of one framework's build for one node."""

    def __init__(self, supply: Supply, stack: Stack, build: Build) -> None:
        self.supply, self.build = supply, build
        self.details = details = supply.settings.details_of(build.name)
        # As the lock file has it.
        self.source = {
            "repository": origin.without_password(details.repository),
            "ref": details.ref,
            "archive": os.path.basename(details.archive),
        }
        libraries = {layer: series(stack[layer].version) for layer in ("cuda", "cudnn", "nccl") if layer in stack}
        host = supply.node.host
        self.asked = fingerprint(
            build.name, build.version, build.python, self.source, details.options, libraries, host.system, host.arch
        )

    def on_node(self, revision: str = "") -> dict[str, dict[str, Any]]:
        """By their names, the node's builds of what is asked for, finished or not."""
        folders = self.supply.node.managed["builds"]["folders"]
        asked = {name: each for name, each in folders.items() if each["asked"] == self.asked}
        return {name: each for name, each in asked.items() if revision in ("", each["revision"])}

    def locked_in(self, packages: Mapping[str, Any]) -> str:
        """The revision that an entry of the lock file has, if it is of this source."""
        held = packages.get("builds", {}).get(self.build.name)
        fits = held and held["source"] == self.source and self._archives_hash() in ("", held["revision"])
        return str(held["revision"]) if fits else ""

    def required_revision(self) -> str:
        """The commit or the archive's hash, as far as that is known without asking. Empty: any will do."""
        if not self.supply.locked:
            return self._archives_hash()
        if held := self.locked_in(self.supply.locked):
            return held
        raise InputError(f"The lock file has another source of {self.build.name}. Run `gpuready lock`.")

    def revision(self, recipe: Recipe, required: str) -> str:
        """A branch that has moved is not followed by a node that has its build, or is in the middle of it."""
        if required:
            return required
        if self.details.archive:
            return self._digest()
        in_use, settings = self.supply.node.build_in_use(self.build.name), self.supply.settings
        kept = {name: each for name, each in self.on_node().items() if not each["has_failed"]}
        if kept and self.supply.keeps_installed:
            return str(kept[in_use if in_use in kept else min(kept)]["revision"])
        question = (repository_of(recipe, settings), self.details.ref or recipe.ref(), settings.github)
        return self.supply.memo(("commit", question), lambda: origin.commit_of(*question))

    def _archives_hash(self) -> str:
        """A converged node does not need the archive."""
        return self._digest() if os.path.exists(self.details.archive) else ""

    def _digest(self) -> str:
        return self.supply.memo(("archive", self.details.archive), lambda: origin.digest(self.details.archive))
