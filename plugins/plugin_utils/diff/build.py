"""A framework from source: the environment that is made of its build, and the job that gets the node that build."""

from __future__ import annotations

import os
from dataclasses import asdict
from typing import Any

from ...module_utils import environments, layout
from ...module_utils.builds import store
from .. import recipes
from ..builds import dependencies, identity, order, room
from ..builds.cache import Cache
from ..builds.identity import Identity
from ..builds.inputs import recipe_for
from ..builds.job import Job
from ..builds.recipe import TREE, Needs, Recipe
from ..errors import GpureadyError
from ..parts import Build, Cuda
from ..rules.gpu import nvcc_target
from ..versions import major
from ..versions import order as by_version
from . import compiler
from .change import Change, some
from .ways_in import want_ways_in

TO_FETCH = ("git", "ca-certificates", "tar", "gzip")
ANY_ROOM = {"processors": 1, "memory_mb": 1024}


def want_build(change: Change, build: Build) -> None:
    if not _is_refused(change, build):
        BuildChange(change, build).apply()


def _is_refused(change: Change, build: Build) -> bool:
    context, notes = change.context, change.context.notes
    if build.name not in identity.RECIPES:
        message = f"gpuready cannot build {build.name} from source, only {', '.join(sorted(identity.RECIPES))}"
        notes.refuse("no-recipe", build.name, message, "Install its wheel: leave `from: source` out.")
        return True
    inputs = recipe_for(context.supply, context.stack, build).inputs
    lacking = ["cuda"] * (not inputs.cuda and not inputs.is_hermetic)
    lacking += ["bazel"] * (build.name == "tensorflow" and not inputs.bazel)
    for layer in lacking:
        notes.refuse("build-needs", build.name, f"{build} needs {layer}", f"Do not set gpuready_{layer} to none.")
    if unknown := [gpu for gpu in context.gpus if not gpu.version]:
        message = f"{build} is compiled for the node's GPUs, and the compute capability of {unknown[0]} is not known"
        notes.refuse("build-needs", build.name, message, "Add a row for it to your site's catalog.")
    return bool(lacking or unknown)


class BuildChange:
    def __init__(self, change: Change, build: Build) -> None:
        self.change, self.build, self.context = change, build, change.context
        self.supply, self.node, self.stack = self.context.supply, self.context.node, self.context.stack
        self.settings, self.builds = self.supply.settings, self.node.managed["builds"]
        self.identity, self.recipe = (
            Identity(self.supply, self.stack, build),
            recipe_for(self.supply, self.stack, build),
        )
        cuda = self.stack.get("cuda")
        targets = {
            nvcc_target(self.node.catalog, gpu, cuda) if isinstance(cuda, Cuda) else gpu.version
            for gpu in self.context.gpus
        }
        self.capabilities = sorted(targets, key=by_version)
        # Only a rollback names one of the node's builds.
        self.pinned = next(wish.variant for wish in self.settings.request.wishes if wish.layer == build.name)
        self.locked = self.supply.locked.get("wheels", {}).get(build.name, {})

    def apply(self) -> None:
        change, path = self.change, self._installed()
        if self.build.python:
            python = recipes.python(self.build.python)
            change.want_packages(f"Python {self.build.python}", python, python.specs)
        if why := self._fault(path) if path else f"install {self.build}":
            change.why.append(why)
            if not self.context.offline:
                path = self._want_job(path)
        if path:
            change.data["environment"] = path
            self._want_ways_in(path)

    def _installed(self) -> str:
        """The environment that grants the wish, the one in use first."""
        if self.pinned:
            path = identity.environment(self.build, self.pinned)
            if path not in self.builds["environments"]:
                raise GpureadyError(f"The earlier build of {self.build.name} is no longer in {path}.")
            return path
        asked = self.identity.on_node(self.identity.required_revision())
        fitting = {name for name, each in asked.items() if {*self.capabilities} <= {*each["capabilities"]}}
        paths = [path for path, name in self.builds["environments"].items() if name in fitting]
        return max(paths, key=lambda path: path == self.node.environment_in_use(self.build.name), default="")

    def _folder(self, path: str) -> dict[str, Any]:
        return dict(self.builds["folders"][self.builds["environments"][path]])

    def _fault(self, path: str) -> str:
        folder, state = self._folder(path), self.node.managed["environments"][path]
        if self.recipe.artifact == TREE:
            return "" if folder["has_tree"] else f"repair {self.build}"
        if not folder["result"] or dependencies.distribution(folder["result"]) not in state["required"]:
            return f"install {self.build}"
        if state["damaged"] or not state["python"]:
            return f"repair {some(state['damaged']) or path}"
        if not environments.pins("\n".join(self.locked)).items() <= state["installed"].items():
            return f"bring {self.build} to the locked wheels"
        differing = {*state["added"]} ^ {*self._added(state)}
        return f"change {some(differing)} beside {self.build}" if differing else ""

    def _added(self, state: dict[str, Any]) -> list[str]:
        return list(state["added"] if self.pinned else recipes.additions(self.stack, self.settings, self.build.name))

    def _want_job(self, path: str) -> str:
        """Returns the environment that the job makes."""
        recipe = recipe_for(self.supply, self.stack, self.build, compiler.want_for_build(self.change))
        needs, manager = recipe.needs(), self.node.facts["system"]["package_manager"]
        made_of = self._folder(path) if path else self._new(recipe)
        if self.pinned and not made_of["has_result"]:
            raise GpureadyError(f"The earlier build of {self.build.name} in {path} is damaged.")
        path = path or identity.environment(self.build, identity.tag(made_of["key"], self.capabilities))
        state = self.node.managed["environments"].get(path, {})
        to_build = [*TO_FETCH, *needs.to_build.get(manager, ())] if manager in self.supply.MANAGERS else []
        job = Job(
            inputs=asdict(recipe.inputs),
            **{name: made_of[name] for name in ("asked", "key", "revision")},
            capabilities=self.capabilities,
            at_hand={name: each for name, each in self.builds["folders"].items() if each["key"] == made_of["key"]},
            environment=path,
            requirements=dependencies.beside(self.node.catalog, self.build) if self.build.python else [],
            added=self._added(state),
            locked=self.locked,
            preferred=dependencies.as_pins(state.get("required", {})),
            glibc=self.node.host.glibc,
            to_build=dict.fromkeys(to_build, ""),
        )
        # A trial, which shows up bad options before any change.
        order.order(job, self.capabilities, ANY_ROOM, self.settings)
        self._check_room(job, needs)
        if to_run := needs.to_run.get(manager):
            self.change.want_system_packages(dict.fromkeys(to_run, ""))
        self.change.data["build"] = asdict(job)
        return path

    def _new(self, recipe: Recipe) -> dict[str, str]:
        inputs, revision = recipe.inputs, self.identity.revision(recipe, self.identity.required_revision())
        # A node that has no compiler yet gets its system's, so only the major release is the same for its twins.
        tools = (inputs.toolkit, inputs.cxx, major(compiler.system_version(self.context)), inputs.bazel)
        key = identity.fingerprint(self.identity.asked, revision, tools, self.node.host.glibc)
        return {"asked": self.identity.asked, "key": key, "revision": revision}

    def _check_room(self, job: Job, needs: Needs) -> None:
        site, settings = self.supply.site, self.settings
        cache = Cache(settings.build_cache, site.builders, self.supply.memo)
        if job.begun(self.capabilities) or cache.find(job, self.capabilities):
            return
        # Nodes with the same facts may differ in their room, and in whether they are to build.
        self.supply.has_asked_node = True
        if site.ask_room:
            room.check(self.context.notes, self.build.name, needs, site.ask_room(settings.build_directory), settings)

    def _want_ways_in(self, path: str) -> None:
        if self.recipe.artifact != TREE:
            want_ways_in(self.change, self.build, path, has_kernel=True)
            return
        self.change.want_link(f"{layout.ENVIRONMENTS}/{self.build.name}", path)
        for program in self.recipe.programs:
            target = f"{path}/{store.LINK}/{store.TREE}/{program}"
            self.change.want_link(f"{layout.LAUNCHERS}/{os.path.basename(program)}", target)
