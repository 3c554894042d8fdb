from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils.checks import NOT_RUN, check
from ..module_utils.checks.all_reduce import NAME
from ..plugin_utils import all_reduce
from ..plugin_utils.action import Action
from ..plugin_utils.memo import SharedMemo

SOURCE = Path(__file__).parents[2] / "playbooks/files/all_reduce.cu"
BUILT = "_gpuready_all_reduce"


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        given = dict(self._task.args)
        if given["step"] == "build":
            built = self.call("nccl_all_reduce", **given, source=SOURCE.read_text(encoding="utf-8"))
            if "gpus" in built["checks"][0]:
                network = self._execute_module(
                    "ansible.builtin.setup", {"gather_subset": "network"}, None, self.variables
                )
                routed = (network["ansible_facts"].get(f"ansible_default_ipv{each}", {}) for each in "46")
                built["address"] = next((each["address"] for each in routed if "address" in each), "")
            return built
        # Reading a host's variables is slow, so one worker does it for all, and for both steps.
        place = SharedMemo(constants.DEFAULT_LOCAL_TMP)("all-reduce", self._places).get(
            self.variables["inventory_hostname"]
        )
        if place or given["step"] == "finish":
            result = self.call("nccl_all_reduce", **given, place=place)
            return result if place else {"checks": [check(NAME, NOT_RUN, "no other node has GPUs that can take part")]}
        return {"checks": []}

    def _places(self) -> dict[str, dict[str, Any]]:
        hosts = {host: self.variables["hostvars"][host] for host in self.variables["ansible_play_batch"]}
        ready = {host: its for host, its in hosts.items() if "address" in its[BUILT]}
        return all_reduce.places(
            {host: int(its[BUILT]["checks"][0]["gpus"]) for host, its in ready.items()},
            {host: str(its.get("gpuready_all_reduce_address") or its[BUILT]["address"]) for host, its in ready.items()},
        )
