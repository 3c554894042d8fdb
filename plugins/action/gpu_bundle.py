from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import partial
from typing import Any

from ansible import constants

from ..plugin_utils import lockfile, planner
from ..plugin_utils.bundles.gathering import Gathering, as_if_bare
from ..plugin_utils.errors import GpureadyError, InputError
from ..plugin_utils.findings import REFUSE
from ..plugin_utils.hashes import sha256
from ..plugin_utils.memo import SharedMemo
from ..plugin_utils.sources.supply import Supply
from .gpu_plan import ActionModule as PlanAction

PACKAGE_FILE = re.compile(r"\w[\w.+~%^-]*\.(deb|rpm)")


class ActionModule(PlanAction):
    def act(self) -> dict[str, Any]:
        self.folder, self.memo = self._task.args["folder"], SharedMemo(constants.DEFAULT_LOCAL_TMP)
        settings = replace(self.read_settings(), bundle="")
        path = lockfile.location(settings.lock, must_exist=True)
        if not path or not path.exists():
            raise InputError("A bundle is made from a lock file, and there is none. Run `gpuready lock`.")
        self.supply = Supply(as_if_bare(self.probe()), settings, self.memo, self._ask_node)
        question = ("kit", self.supply.node.likeness(), settings)
        return self.memo(question, lambda: self._gather(lockfile.read(path)))

    def _gather(self, entries: list[lockfile.Entry]) -> dict[str, Any]:
        node, wishes = self.supply.node, self.supply.settings.request.wishes
        plan = planner.plan(self.supply, entries)
        if plan["verdict"] == REFUSE or not (entry := lockfile.closest(entries, node, wishes)):
            return {"changed": False, **{key: plan[key] for key in plan.keys() - {"todo"}}}
        return {"changed": False, "kit": Gathering(entry, node.host, self.folder).kit(plan["changes"], self._fetch)}

    def _fetch(self, jobs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not jobs:
            return []
        remote = self.folder_on_node()
        packages = self.call("package_closure", jobs=jobs, folder=remote, proxy=self.proxy)["packages"]
        for each in packages:
            # The node chose these names.
            if not (PACKAGE_FILE.fullmatch(each["file"]) and re.fullmatch("[0-9a-f]{64}", each["sha256"])):
                raise GpureadyError(f"{each['file']!r} is not the name of a package.")
            self.memo(("fetched", self.folder, each["sha256"]), partial(self._fetch_one, remote, each))
        return [
            {**each, "is_nvidias": "{name}={version}".format(**each) in self.supply.from_nvidia} for each in packages
        ]

    def _fetch_one(self, remote: str, package: dict[str, str]) -> None:
        local = os.path.join(self.folder, package["sha256"])
        self._connection.fetch_file(f"{remote}/{package['sha256']}", local)
        if sha256(local) != package["sha256"]:
            raise GpureadyError(f"{package['file']} did not arrive as the node downloaded it.")
