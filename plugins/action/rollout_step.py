from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils.rollout import states
from ..plugin_utils.errors import GpureadyError
from ..plugin_utils.rollout import node as judge
from ..plugin_utils.rollout.action import RolloutAction


class ActionModule(RolloutAction):
    def act(self) -> dict[str, Any]:
        given, known = dict(self._task.args), self.variables["ansible_facts"].get(states.FACT, {})
        if "checks" in given and (objection := judge.objection(given.pop("checks"), known["must_use_gpus"])):
            raise GpureadyError(objection)
        timeout = self.chosen.seconds("step_timeout")
        result = self.call("rollout_step", **given, run=asdict(self.this_run), timeout=timeout)
        record, done = result["record"], {"changed": result["changed"]}
        if given["event"] == "release":
            return done
        news = {
            **{key: record.get(key) for key in ("rollout", "state", "detail", "then", "target", "built_for")},
            "canary": record["is_canary"],
            "must_use_gpus": record["is_canary"] and record["is_real"] and record["state"] == states.CHANGING,
            "pins": record["before"]["pins"],
            "overrides": judge.overrides(record),
            "is_claimed": record["state"] in states.WAITING,
            "step_timeout": timeout,
        }
        return {**done, "ansible_facts": {states.FACT: {**known, **news}}}
