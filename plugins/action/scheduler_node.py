from __future__ import annotations

from typing import Any

from ..plugin_utils.rollout.action import RolloutAction


class ActionModule(RolloutAction):
    def act(self) -> dict[str, Any]:
        may_stop = self.read_settings().stop_workloads
        arguments = self.chosen.scheduler(self.variables["inventory_hostname"])
        return self.call("scheduler_node", **{**arguments, "stop_workloads": may_stop, **self._task.args})
