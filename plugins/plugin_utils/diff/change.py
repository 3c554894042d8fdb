"""What one role has to do on one node."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils import layout
from ..findings import Notes
from ..node import Node
from ..parts import Gpu, Part
from ..recipes import Recipe, closure
from ..solver import Stack
from ..sources.files import LocalFile
from ..sources.supply import Supply

BANNER = layout.BANNER
OPTIONAL = (*map(os.path.dirname, (layout.MODULES_AT_BOOT, layout.DRACUT_SETTINGS)), layout.KERNELS)
OURS = (layout.DEFAULT_TOOLKIT, f"{layout.ENVIRONMENTS}/")
LISTS = ("files", "links", "absent", "uploads", "conda", "wheels")
VERSIONLOCK = "python3-dnf-plugin-versionlock"


@dataclass
class Context:
    supply: Supply
    stack: Stack
    givens: list[Part]
    roles: Sequence[str]
    offline: bool  # only the differences are wanted, not the packages that would end them
    notes: Notes
    changes: dict[str, Change] = field(default_factory=dict)  # those of the roles before

    @property
    def node(self) -> Node:
        return self.supply.node

    @property
    def gpus(self) -> list[Gpu]:
        return [part for part in self.givens if isinstance(part, Gpu)]

    @property
    def wants_driver(self) -> bool:
        """An installed driver is in the stack even when gpuready_driver is none."""
        return any(wish.layer == "driver" for wish in self.supply.settings.request.wishes)


class Change:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.why: list[str] = []
        self.data: dict[str, Any] = {kind: [] for kind in LISTS}
        self.pending: list[str] = []  # why it takes a reboot
        self.enrolment: str | None = None  # what a person has to do before a signed module can load

    def summary(self) -> list[str]:
        """An installation speaks for the files and links that come with it."""
        return [why for why in self.why if why.startswith("install ")] or self.why

    def as_dict(self) -> dict[str, Any]:
        """Of the directories that files and links go into, those that a system always has are not ours to set."""
        folders = {os.path.dirname(each["path"]) for each in (*self.data["files"], *self.data["links"])}
        ours = sorted(folder for folder in folders if folder.startswith(OURS) or folder in OPTIONAL)
        homes = [layout.STATE] * ("record" in self.data) + [layout.UPLOADS] * bool(self.data["uploads"])
        return {**self.data, "why": self.summary(), "homes": homes, "directories": ours}

    def want_file(self, path: str, content: str, mode: str = "0644") -> bool:
        present = self.context.node.managed["files"].get(path)
        if present != content:
            self.why.append(f"{'write' if present is None else 'rewrite'} {path}")
            self.data["files"].append({"path": path, "content": content, "mode": mode, "before": present or ""})
        return bool(present != content)

    def want_no_file(self, path: str) -> bool:
        if is_there := path in self.context.node.managed["files"]:
            self.why.append(f"delete {path}")
            self.data["absent"].append(path)
        return is_there

    def want_upload(self, file: LocalFile) -> str:
        """Returns where the node will have it."""
        path = f"{layout.UPLOADS}/{file.name}"
        if not self.context.offline and all(each["path"] != path for each in self.data["uploads"]):
            self.context.supply.digest(file)
            self.data["uploads"].append({"source": str(file.path), "path": path})
        return path

    def want_system_packages(
        self,
        versions: Mapping[str, str],
        nvidia: bool = False,
        components: Sequence[str] = (),
        files: Sequence[str] = (),
        remove: Sequence[str] = (),
        reinstall: Sequence[str] = (),
    ) -> None:
        """Add to the role's one job for apt or dnf. A version may be empty, or have wildcards."""
        node, job = self.context.node, self.data.setdefault("packages", {})
        if node.facts["system"]["package_manager"] not in Supply.MANAGERS and (versions or reinstall):
            message = f"gpuready installs packages with apt or dnf, and the node needs {some([*versions, *reinstall])}"
            self.context.notes.refuse("unsupported-system", "node", message, "Install them first.")
        again = {
            name: versions.get(name) or node.facts["packages"].get(name, {}).get("version", "") for name in reinstall
        }
        job["reinstall"] = {**job.get("reinstall", {}), **again}
        job["install"] = {
            name: each for name, each in {**job.get("install", {}), **versions}.items() if name not in again
        }
        for key, more in (("components", components), ("files", files), ("remove", remove)):
            job[key] = list(dict.fromkeys([*job.get(key, ()), *more]))
        if nvidia:
            job["nvidia"] = self.context.supply.nvidia_repository

    def want_held(self, group: str, versions: Mapping[str, str]) -> None:
        """Keep upgrades from moving these packages. The probe's `managed.held` has what is held, by group."""
        self.want_system_packages({})
        self.data["packages"].setdefault("holds", {})[group] = dict(versions)
        if versions:
            self.want_means_to_hold()

    def want_means_to_hold(self) -> None:
        facts = self.context.node.facts
        if facts["system"]["package_manager"] == "dnf" and VERSIONLOCK not in facts["packages"]:
            self.want_system_packages({VERSIONLOCK: ""})

    def want_link(self, path: str, target: str) -> None:
        present = self.context.node.managed["links"].get(path)
        if present == "":
            message = f"{path} must become a link, and something that gpuready did not put there is in its place"
            self.context.notes.refuse("path-taken", "node", message, "Move it aside.")
        elif present != target:
            self.why.append(f"point {path} at {target}")
            self.data["links"].append({"path": path, "target": target})

    def want_packages(
        self, title: str, recipe: Recipe, specs: Sequence[str], is_release: bool = True, beneath: Sequence[str] = ()
    ) -> set[str]:
        """Have `specs` and all they need in a prefix. Returns their names, less those that `beneath` needs."""
        context = self.context
        present = context.node.packages(recipe.prefix)
        extras = [] if beneath else list(recipe.extras)
        own = closure(present, specs) - closure(present, beneath)
        own |= closure(present, extras) & present.keys()
        locked = context.supply.locked_builds(recipe)
        unlike_lock = [
            name
            for name in own & locked.keys() & present.keys()
            if locked[name] != (present[name]["version"], present[name]["build"])
        ]
        damaged = [name for name in own if not present.get(name, {}).get("intact")]
        if not is_release or not own & present.keys():
            self.why.append(f"install {title}")
        elif damaged:
            self.why.append(f"repair {some(damaged)}")
        elif unlike_lock:
            self.why.append(f"bring {some(unlike_lock)} to the locked build")
        else:
            return own
        if not context.offline:
            solved = {package["name"]: package for package in context.supply.conda_packages(recipe)}
            needed = closure(solved, [*specs, *extras])
            packages = [each for name, each in solved.items() if name in needed]
            self.want_in_prefix(recipe, packages, sorted((own & present.keys()) - solved.keys()) if beneath else [])
        return own

    def want_in_prefix(self, recipe: Recipe, packages: list[dict[str, Any]], absent: list[str]) -> None:
        job = {**self.context.supply.conda_job(), "path": recipe.prefix, "packages": packages, "absent": absent}
        self.data["conda"].append(job)


def some(names: Collection[str]) -> str:
    shown = sorted(names)[:3]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")
