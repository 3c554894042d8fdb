from __future__ import annotations

from typing import Any

from ansible import constants

from ..module_utils.checks import failures
from ..plugin_utils import benchmark
from ..plugin_utils.action import Action
from ..plugin_utils.memo import SharedMemo

VERIFICATION = "gpuready_verification"


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        self.validate_argument_spec({})
        # Reading a host's variables is slow, so one worker does it for all.
        question = ("figures", self._task._uuid, list(self.variables["ansible_play_batch"]))
        fleet = SharedMemo(constants.DEFAULT_LOCAL_TMP)(question, self._figures)
        others = [each for host, own in fleet.items() if host != self.variables["inventory_hostname"] for each in own]
        checks = benchmark.compared(self.variables[VERIFICATION]["checks"], others)
        return {"changed": False, "checks": checks, **failures(checks)}

    def _figures(self) -> dict[str, list[dict[str, Any]]]:
        hosts = self.variables["hostvars"]
        return {
            host: benchmark.figures(hosts.raw_get(host).get(VERIFICATION, {}).get("checks", ()))
            for host in self.variables["ansible_play_hosts_all"]
        }
