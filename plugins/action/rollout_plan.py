from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils.rollout import states
from ..plugin_utils import catalog
from ..plugin_utils.choice import PROVISION
from ..plugin_utils.errors import GpureadyError, InputError
from ..plugin_utils.findings import REFUSE
from ..plugin_utils.node import Node
from ..plugin_utils.rollout import node as judge
from ..plugin_utils.rollout.action import RolloutAction
from ..plugin_utils.rollout.staging import pass_over_staged, staging
from . import gpu_plan

GATE = "gate"
STAGE = "stage"
CHANGE = "change"
UNDO = "undo"
STEPS = (GATE, STAGE, CHANGE, UNDO)


class ActionModule(RolloutAction, gpu_plan.ActionModule):
    def act(self) -> dict[str, Any]:
        self._step = self.validate_argument_spec({"step": {"choices": STEPS, "required": True}})[1]["step"]
        known = self.variables["ansible_facts"].get(states.FACT, {})
        if self._step == UNDO and not known["pins"]:
            raise GpureadyError("The node had no stack before, so there is none to go back to.")
        plan = self.plan({"roles": [], "purpose": PROVISION, "pins": known["pins"] if self._step == UNDO else {}})
        if plan["verdict"] == REFUSE:
            return plan
        node = Node(catalog.load(self.read_settings().catalog), self._facts)
        if self._step == GATE:
            return {"changed": False, "ansible_facts": {states.FACT: self._gated(node, plan)}}
        if self._step == STAGE:
            early = staging(plan["changes"], node.managed)
            return {**plan, "staging": early, "to_remember": judge.to_remember(node, plan)}
        if self._step == CHANGE:
            if judge.target(plan) != known["target"]:
                raise GpureadyError(f"It was staged for {known['target']}, and would now get {judge.target(plan)}.")
            pass_over_staged(plan["changes"], known["built_for"])
        else:
            # The stack that has just failed is nothing for `gpuready rollback` to go back to.
            for change in plan["changes"].values():
                change.pop("record", None)
        return {**plan, "todo": list(dict.fromkeys([*plan["todo"], "verify"]))}

    def probe(self, **arguments: Any) -> dict[str, Any]:
        self._facts = super().probe(**arguments)
        return judge.as_if_idle(self._facts) if self._step in (GATE, STAGE) else self._facts

    def _gated(self, node: Node, plan: dict[str, Any]) -> dict[str, Any]:
        policy, run = self.chosen.policy(), self.this_run
        record = self.call("rollout_step", event="look", run=asdict(run))["record"]
        known = judge.gated(node, plan, record, run)
        return {
            **known,
            "rollout": run.id,
            "policy": asdict(policy),
            "labels": {label: self._label(label) for label in policy.max_unavailable_per if "kind" in known},
            "has_scheduler": self.chosen.scheduler("")["scheduler"] != "none",
            "step_timeout": self.chosen.seconds("step_timeout"),
        }

    def _label(self, name: str) -> str:
        if (value := self.variable(name)) in (None, ""):
            raise InputError(f"gpuready_max_unavailable_per names the variable {name}, which this host lacks.")
        return str(value).strip()
