"""Torch7 as NVIDIA's package, which puts `th` in /usr/bin."""

from __future__ import annotations

import os

from ...module_utils import layout
from ..builds.torch7 import Torch7
from ..vendor import torch7
from ..vendor.names import built_for
from ..vendor.torch7 import LAYER, PACKAGE, REPOSITORY
from .change import Change, Context

MADE_FOR = ("ubuntu14.04", "x86_64")


def want_packages(change: Change) -> None:
    context, node = change.context, change.context.node
    if _is_refused(context):
        return
    _delete_launchers(change)
    series, present = context.stack["cuda"].shown, node.facts["packages"].get(PACKAGE)
    fits = present and built_for(PACKAGE, present["version"]) == series
    if present and PACKAGE not in node.managed["added_packages"]:
        if not fits:
            message = f"the node has {PACKAGE} {present['version']}, which gpuready did not install, for another CUDA"
            context.notes.refuse("path-taken", LAYER, message, "Remove it, or ask for its CUDA.")
    elif not fits or torch7.locked_version(context.supply) not in ("", present["version"]):
        change.why.append(f"install {PACKAGE} for CUDA {series}")
        _want(change, series)
    elif not (present["configured"] and present["intact"]):
        change.why.append(f"repair {PACKAGE}")
        _want(change, series, is_repair=True)


def _is_refused(context: Context) -> bool:
    host, rule = context.node.host, "torch7-package"
    if (host.system, host.arch) != MADE_FOR:
        message = f"{PACKAGE} is a package for {' '.join(MADE_FOR)}, and the node is {host.system} {host.arch}"
        context.notes.refuse(rule, LAYER, message, "Build Torch7 from source: leave `from: package` out.")
        if rule not in context.supply.settings.request.waivers:
            return True
    if "cuda" not in context.stack:
        context.notes.refuse("build-needs", LAYER, f"{PACKAGE} needs cuda", "Do not set gpuready_cuda to none.")
    return "cuda" not in context.stack


def _delete_launchers(change: Change) -> None:
    """Those of an earlier source build come first on the path."""
    for program in Torch7.programs:
        path = f"{layout.LAUNCHERS}/{os.path.basename(program)}"
        if change.context.node.managed["links"].get(path, "").startswith(f"{layout.HOME}/"):
            change.why.append(f"delete {path}")
            change.data["absent"].append(path)


def _want(change: Change, series: str, is_repair: bool = False) -> None:
    context = change.context
    if context.offline:
        return
    version, files = torch7.find(context.supply, series)
    if not version:
        remedy = f"Download it and libnccl1 from {REPOSITORY} into gpuready_files. They exist for CUDA 7.5 and 8.0."
        context.notes.refuse("missing-file", LAYER, torch7.lack(context.supply, series), remedy, REPOSITORY)
        return
    uploads = [change.want_upload(file) for file in files]
    change.want_system_packages({PACKAGE: version}, files=uploads, reinstall=[PACKAGE] * is_repair)
