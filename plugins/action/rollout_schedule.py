from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils.rollout import states
from ..plugin_utils.errors import GpureadyError
from ..plugin_utils.rollout import schedule, summary
from ..plugin_utils.rollout.action import RolloutAction
from ..plugin_utils.rollout.run import new_run
from ..plugin_utils.rollout.schedule import Member, Schedule

ARGUMENTS = {"decide": {"choices": ["run", "waves", "turns", "result"], "required": True}}


class ActionModule(RolloutAction):
    """The playbook has no memory but its hosts' facts, so each decision starts from those."""

    _requires_connection = False

    def act(self) -> dict[str, Any]:
        decide = self.validate_argument_spec(ARGUMENTS)[1]["decide"]
        if decide == "run":
            return asdict(new_run())
        hosts = self.variables["ansible_play_hosts_all"] if decide == "waves" else self._planned["everyone"]
        known = {host: self._known(host) for host in hosts}
        members = [Member.of(each) for each in known.values()]
        if refusal := schedule.refusal(members):
            raise GpureadyError(refusal)
        policy = schedule.common_policy({host: each["policy"] for host, each in known.items() if "policy" in each})
        fleet = Schedule(policy or self.chosen.policy(), members)
        return {"waves": self._waves, "turns": self._turns, "result": self._result}[decide](fleet)

    @property
    def _planned(self) -> Any:
        return self.variables["hostvars"]["localhost"]["_gpuready_waves"]

    def _known(self, host: str) -> dict[str, Any]:
        """Between two waves, a node that is not at rest has dropped out of the play."""
        its = self.variables["hostvars"][host]
        fact, gate = its["ansible_facts"].get(states.FACT, {}), its.get("_gpuready_gate", {})
        # AWX keeps facts from run to run.
        known = {**(fact if fact.get("rollout") == self.this_run.id else {}), "node": host}
        state = known.get("state")
        if state is None:
            is_unreachable = bool(gate.get("unreachable") or gate.get("timedout"))
            return {**known, "state": schedule.after_failure(state, is_unreachable), "detail": gate.get("msg", "")}
        if self._task.args["decide"] == "waves":
            return known if host in self.variables["ansible_play_hosts"] else {**known, "state": states.REFUSED}
        was_not_reached = state == states.STAGED and "_gpuready_begun" in its
        if was_not_reached or state in (states.GATED, states.STAGING, *states.TURN):
            return {**known, "state": schedule.after_failure(state, True), "detail": "Its tasks broke off; see above."}
        return known

    def _waves(self, fleet: Schedule) -> dict[str, Any]:
        waves = fleet.waves()
        self._display.display("\n".join([summary.nodes(fleet.members.values()), summary.waves(waves)]))
        return {
            "everyone": list(fleet.members),
            "order": [member.node for wave in waves for member in wave],
            "sizes": [len(wave) for wave in waves],
        }

    def _turns(self, fleet: Schedule) -> dict[str, Any]:
        batch = set(self.variables["ansible_play_batch"])
        admitted = fleet.admit(among=batch)
        return {
            "admitted": [member.node for member in admitted],
            "canaries": [member.node for member in admitted if member.canary],
            "has_more": bool(admitted) and any(fleet.members[host].state == states.STAGED for host in batch),
        }

    def _result(self, fleet: Schedule) -> dict[str, Any]:
        result, why = fleet.verdict()
        self._display.display(summary.nodes(fleet.members.values()))
        return {"result": result, "msg": why, "failed": result != schedule.FINISHED}
