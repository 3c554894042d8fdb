"""The order that a node carries out: the recipe's steps, after those that fetch the source."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ...module_utils.builds import store
from ...module_utils.probe.machine import SYSTEM_PATH
from ..settings import Settings
from . import origin, room
from .identity import repository_of
from .job import Job
from .recipe import TREE, Step, Workshop


def tools(job: Job) -> str:
    """The environment of the build's Python."""
    return f"{store.HOME}/tools-{job.name}-{job.inputs['version']}-py{job.inputs['python']}"


def order(job: Job, capabilities: Sequence[str], measured: Mapping[str, int], settings: Settings) -> dict[str, Any]:
    recipe, build, details = job.recipe, job.build_for(capabilities), settings.details_of(job.name)
    base = os.path.join(settings.build_directory, build)
    shop = Workshop(
        capabilities=list(capabilities),
        jobs=room.jobs(recipe.needs(), measured, settings.build_jobs),
        memory_mb=measured["memory_mb"],
        tree=f"{base}/tree",
        scratch=f"{base}/scratch",
        output=f"{base}/output",
        prefix=f"{store.folder(build)}/{store.TREE}",
        python=f"{tools(job)}/bin/python" * bool(job.inputs["python"]),
        github=origin.without_password(settings.github).rstrip("/"),
        bazel_cache=settings.bazel_cache,
    )
    environment, repository = _environment(job, shop), repository_of(recipe, settings)
    prepare = Step(
        "prepare",
        ["sh", "-c", 'rm -rf "$1" && mkdir -p "$1" "$TMPDIR"', "sh", shop.output],
        files={f"{environment['HOME']}/.gitconfig": origin.gitconfig(settings.github, repository)},
    )
    if details.archive:
        fetch = origin.from_archive(f"{store.folder(build)}/{store.SOURCE}", shop.tree)
    else:
        fetch = origin.from_git(repository, job.revision, recipe.has_submodules, shop.tree)
    steps = [
        *(replace(step, folder=base) for step in (prepare, fetch)),
        *(replace(step, folder=os.path.join(shop.tree, step.folder)) for step in recipe.steps(shop)),
    ]
    is_local_cache = job.inputs["bazel"] and os.path.isabs(settings.bazel_cache)
    return {
        "build": build,
        "record": {**job.record(capabilities), "workshop": base},
        "is_tree": recipe.artifact == TREE,
        "output": shop.output,
        "caches": [settings.bazel_cache] if is_local_cache else [],
        "environment": environment,
        "steps": [asdict(step) for step in steps],
    }


def _environment(job: Job, shop: Workshop) -> dict[str, str]:
    """Nothing of root's."""
    toolkit = job.inputs["toolkit"]
    # The distribution's toolkit is /usr, which must not come before /usr/local.
    own = [os.path.dirname(shop.python), f"{toolkit}/bin" * (toolkit not in ("", "/usr"))]
    return {
        "PATH": os.pathsep.join([*filter(None, own), SYSTEM_PATH]),
        "HOME": f"{shop.scratch}/home",
        "TMPDIR": f"{shop.scratch}/tmp",
        "USER": store.USER,
        "LANG": "C.UTF-8",
        "GIT_TERMINAL_PROMPT": "0",
        "CC": job.inputs["cc"],
        "CXX": job.inputs["cxx"],
        "CUDA_HOME": toolkit,
    }
