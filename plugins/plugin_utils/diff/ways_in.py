"""How users get into a framework's environment: a link to it, a launcher and a Jupyter kernel."""

from __future__ import annotations

import json
import os
from pathlib import Path
from string import Template

from ...module_utils import environments, layout
from ..parts import Framework
from ..request import keras_backend
from .change import BANNER, Change

STARTUP = Path(__file__).with_name("startup.py.in")


def want_ways_in(change: Change, part: Framework, path: str, has_kernel: bool, libraries: str = "") -> None:
    """`libraries` is a pattern for the folders with the framework's own CUDA."""
    stack, links = change.context.stack, change.context.node.managed["links"]
    has_keras = "keras" in stack and keras_backend(stack) == part.name
    change.want_file(f"{path}/launcher", f'#!/bin/sh\n{BANNER}exec {path}/bin/python "$@"\n', "0755")
    _want_startup(change, part, path, {"KERAS_BACKEND": part.name} if has_keras else {}, libraries)
    for link, target in (_links(part.name, path) | (_links("keras", path) if has_keras else {})).items():
        change.want_link(link, target)
    for link in _links("keras", path):
        if "keras" not in stack and links.get(link, "").startswith(f"{layout.ENVIRONMENTS}/{part.name}-"):
            _want_no_link(change, link)
    kernel = f"{layout.KERNELS}/gpuready-{part.name}"
    if has_kernel:
        argv = [f"{path}/launcher", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": f"{part} (Python {part.python})", "language": "python"}
        change.want_file(f"{path}/{environments.KERNEL}", json.dumps(spec, indent=2) + "\n")
        change.want_link(kernel, os.path.dirname(f"{path}/{environments.KERNEL}"))
    elif links.get(kernel):
        _want_no_link(change, kernel)


def _links(name: str, path: str) -> dict[str, str]:
    return {f"{layout.ENVIRONMENTS}/{name}": path, f"{layout.LAUNCHERS}/{name}-python": f"{path}/launcher"}


def _want_startup(change: Change, part: Framework, path: str, defaults: dict[str, str], libraries: str) -> None:
    module = f"{environments.site_packages(path, part.python)}/{environments.STARTUP}"
    if defaults or libraries:
        values = {"framework": part.name, "defaults": defaults, "folders": libraries}
        code = Template(STARTUP.read_text()).substitute({name: repr(value) for name, value in values.items()})
        change.want_file(f"{module}.py", BANNER + code)
        change.want_file(f"{module}.pth", f"{BANNER}import {environments.STARTUP}\n")
    else:
        change.want_no_file(f"{module}.pth")
        change.want_no_file(f"{module}.py")


def _want_no_link(change: Change, path: str) -> None:
    change.why.append(f"delete {path}")
    change.data["absent"].append(path)
