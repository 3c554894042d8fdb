"""A bundle in place of all sources."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from ...module_utils import environments, layout
from .. import lockfile, recipes
from ..errors import SourceError
from ..sources import wheels
from ..sources.supply import Supply
from . import archive, needs

ANOTHER = "Run `gpuready bundle` again."


class BundledSupply(Supply):
    def __init__(self, supply: Supply) -> None:
        super().__init__(supply.node.facts, supply.settings, supply.memo, self._offers, supply.site)
        path = self.settings.bundle
        self.kits = self.memo(("bundle", path), lambda: archive.read(path))

    @property
    def entries(self) -> list[lockfile.Entry]:
        return [kit["entry"] for kit in self.kits]

    @property
    def kit(self) -> archive.Kit:
        """The one for the node's entry in the lock file."""
        for kit in self.kits:
            if (kit["entry"]["hardware"], kit["entry"]["packages"]) == (
                lockfile.hardware_class(self.node),
                self.locked,
            ):
                return kit
        raise SourceError(f"{self.settings.bundle} was not made for this node's entry in the lock file. {ANOTHER}")

    def conda_job(self) -> dict[str, Any]:
        return {"channel": f"file://{layout.DOWNLOADS}", "installer": self.kit["installer"]}

    def conda_packages(self, recipe: recipes.Recipe) -> list[dict[str, Any]]:
        if recipe.prefix not in self.kit["conda"]:
            raise SourceError(f"The bundle has no {recipe.name}. Run `gpuready lock`, and then `gpuready bundle`.")
        return list(self.kit["conda"][recipe.prefix])

    def wheels_to_install(self, environment: recipes.Environment) -> wheels.Pins:
        return self.locked_wheels(environment)

    def delivered(self, changes: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """The same changes, each with the files to copy to the node first, and its jobs pointed at those."""
        changes = copy.deepcopy(dict(changes))
        for change in changes.values():
            paths = [path for job in change["conda"] for path in needs.conda_files(job)]
            for path, download in needs.downloads(change).items():
                download["url"] = f"file://{path}"
                paths.append(path)
            for job in change["wheels"]:
                index = needs.index(self.kit["name"], job["path"])
                job.update(index=f"file://{index}", first_index="")
                paths += (path for name in self._wheels_lacking(job) for path in self._in(needs.project(index, name)))
            for job in needs.package_jobs(change):
                job.update(pool=needs.pool(self.kit["name"]), stream="")
                paths += self._in(job["pool"]) if job.get("install") or job.get("reinstall") else ()
            if paths:
                change["bundle"] = {"path": self.settings.bundle, "files": {each: self._hash(each) for each in paths}}
        return changes

    def _wheels_lacking(self, job: needs.Job) -> list[str]:
        state = self.node.managed["environments"].get(job["path"], {})
        pins = environments.pins(job["requirements"]) if "requirements" in job else state["required"]
        sound = {name: each for name, each in state.get("installed", {}).items() if name not in state["damaged"]}
        return [name for name, version in pins.items() if sound.get(name) != version or name == "pip"]

    def _in(self, folder: str) -> list[str]:
        return [path for path in self.kit["files"] if path.startswith(f"{folder}/")]

    def _hash(self, path: str) -> str:
        if path not in self.kit["files"]:
            raise SourceError(f"The bundle has no {path.rpartition('/')[2]}. {ANOTHER}")
        return str(self.kit["files"][path])

    def _offers(self, names: list[str], sources: dict[str, Any]) -> dict[str, Any]:
        """As package_offers_info would answer. Like it, this tells no hashes for dnf."""
        offers: dict[str, dict[str, str]] = {}
        packages = self.kit["packages"].values()
        for each in packages:
            offers.setdefault(each["name"], {})[each["version"]] = each["sha256"] * each["file"].endswith(".deb")
        from_nvidia = [f"{each['name']}={each['version']}" for each in packages if each["is_nvidias"]]
        return {"offers": offers, "from_nvidia": from_nvidia, "problems": ""}
