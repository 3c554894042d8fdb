"""Start each node's next phase as soon as the schedule lets it, and note every step in the journal.

What takes a node out of service is written down before it is started, so the journal may count too many nodes as out
but never too few. Where such a node really stands is in its own record, from which its turn goes on.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ansible_collections.gpuready.stack.plugins.module_utils.rollout import states
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout import run, schedule
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.schedule import Member, Schedule

from ..events import Event, Kind
from ..fleet import Fleet
from .journal import Journal
from .phases import GATE, RELEASE, STAGE, TURN, Phase, Phases

# The `action` of the events that tell of a node's new state, which is their `task`.
STATE = "rollout"
REPORTERS = ("gpuready.stack.rollout_plan", "gpuready.stack.rollout_step")
# A resumed rollout gates a node again unless it is in one of these states, or in its turn.
SETTLED = (states.MATCHING, states.DONE, states.ROLLED_BACK, states.OUT)
INTERRUPTED = (*states.TURN, states.LOST)
OF_GATE = {"kind": "", "labels": {}, "is_busy": False, "was_out": False, "canary": False, "error": None}
UNFINISHED = {GATE: (None,), STAGE: (states.STAGING,), TURN: states.TURN, RELEASE: ()}
TICK = 0.5


class Engine:
    def __init__(self, fleet: Fleet, phases: Phases, journal: Journal) -> None:
        self.fleet, self.phases, self.journal = fleet, phases, journal
        self.schedule: Schedule | None = None
        self._policies: dict[str, Any] = {}
        self._untouched: set[str] = set()  # admitted, and not yet heard from
        self._last_progress = time.monotonic()

    def gate(self, nodes: Sequence[str]) -> str:
        """Returns why the rollout cannot start, if it cannot."""
        self._start(GATE, [node for node in nodes if self._state(node) not in (*SETTLED, *INTERRUPTED)])
        self._listen_while(lambda: any(phase.name == GATE for phase in self.phases.running))
        known = self.journal.nodes
        # With no node left to gate, the limits stay as they were.
        earlier = [(node, each["policy"]) for node, each in known.items() if "policy" in each]
        policy = schedule.common_policy(self._policies or dict(earlier[-1:]))
        if refusal := schedule.refusal(Member.of(known[node]) for node in nodes):
            return refusal
        if not policy:
            return "No node could be reached."
        # Nodes that the limit now leaves out still count, unless they only waited.
        others = [node for node in known.keys() - {*nodes} if self._state(node) in (*SETTLED, *INTERRUPTED)]
        self.schedule = Schedule(policy, (Member.of(known[node]) for node in (*nodes, *sorted(others))))
        return ""

    def resume_turns(self, is_recalled: bool = False) -> None:
        nodes = [node for node in self.journal.nodes if self._state(node) in INTERRUPTED]
        for node in nodes:
            self._note(node, states.DRAINING, detail="resumed", worker=self.phases.worker_of(node))
        self._start_turns(nodes, _gpuready_is_recalled=is_recalled)

    def roll(self) -> tuple[str, str]:
        """Returns how the rollout has ended, and why."""
        fleet = self.schedule
        assert fleet
        staging = [] if fleet.halt else [each.node for each in fleet.members.values() if each.state == states.GATED]
        for node in staging:
            self._note(node, states.STAGING, detail="", is_claimed=True)
        self._start(STAGE, staging)
        has_begun = False
        while True:
            is_patient = time.monotonic() - self._last_progress < fleet.policy.patience
            has_begun = has_begun or not is_patient or not any(self._state(each) == states.STAGING for each in staging)
            if has_begun:
                self._admit(fleet.admit(is_patient=is_patient))
            if not self.phases.running:
                return fleet.verdict()
            self._listen()

    def wind_up(self) -> None:
        self._listen_while(lambda: bool(self.phases.running))
        self._start(RELEASE, [node for node, known in self.journal.nodes.items() if known.get("is_claimed")])
        self._listen_while(lambda: bool(self.phases.running))

    def _admit(self, members: Sequence[Member]) -> None:
        for member in members:
            self._untouched.add(member.node)
            self._note(member.node, states.DRAINING, canary=member.canary, worker=self.phases.worker_of(member.node))
        self._start_turns([member.node for member in members])

    def _start_turns(self, nodes: Sequence[str], **variables: Any) -> None:
        canaries = [{"__ansible_unsafe": node} for node in nodes if self.journal.nodes[node].get("canary")]
        self._start(TURN, nodes, _gpuready_turns={"canaries": canaries}, **variables)

    def _start(self, phase: str, nodes: Sequence[str], **variables: Any) -> None:
        self.phases.start(phase, nodes, {run.VARIABLE: asdict(self.journal.run), **variables})

    def _listen_while(self, condition: Callable[[], bool]) -> None:
        while condition():
            self._listen()

    def _listen(self) -> None:
        if self.fleet.cancel and self.fleet.cancel.is_set():
            raise GpureadyError("The rollout was cancelled.")
        for phase, event in self.phases.news(TICK):
            if event:
                self.fleet.on_event(event)
                self._hear(phase, event)
            else:
                for node in sorted(phase.nodes):
                    self._give_up(phase, node)

    def _hear(self, phase: Phase, event: Event) -> None:
        node = event.host
        if node not in phase.nodes or event.kind in (Kind.STARTED, Kind.PROGRESS, Kind.SKIPPED):
            return
        phase.failures.pop(node, None)
        if event.is_failure:
            phase.failures[node] = event
        if event.kind == Kind.UNREACHABLE:
            self._give_up(phase, node)
        elif event.action in REPORTERS and (fact := event.result.get("ansible_facts", {}).get(states.FACT)):
            self._untouched.discard(node)
            news = {key: fact[key] for key in ("detail", "is_claimed") if key in fact}
            if phase.name == GATE:
                self._policies[node] = news["policy"] = fact["policy"]
                news |= {key: fact.get(key, default) for key, default in OF_GATE.items()}
            if phase.name == GATE or fact["state"] != self._state(node):
                self._note(node, fact["state"], **news)

    def _give_up(self, phase: Phase, node: str) -> None:
        """Its phase has ended, or will do no more for it."""
        phase.nodes.discard(node)
        state, failure = self._state(node), phase.failures.get(node)
        if phase.name == GATE and (failure or phase.error or node not in self._policies):
            state = None
        if state not in UNFINISHED[phase.name]:
            return
        if failure and node in self._untouched:
            state = states.STAGED
        is_unreachable = bool(failure and (failure.kind == Kind.UNREACHABLE or failure.result.get("timedout")))
        detail = f"{failure.task}: {failure.detail}" if failure else phase.error or "Ansible said nothing more of it."
        error = failure and failure.result.get("error")
        self._note(node, schedule.after_failure(state, is_unreachable), detail=detail, error=error)

    def _state(self, node: str) -> str | None:
        return self.journal.nodes.get(node, {}).get("state")

    def _note(self, node: str, state: str, **news: Any) -> None:
        self.journal.note(node, state, **news)
        known = self.journal.nodes[node]
        if self.schedule and node in self.schedule.members:
            self.schedule.move(node, state)
        if state in (states.STAGING, states.STAGED) or known.get("canary"):
            self._last_progress = time.monotonic()
        self.fleet.on_event(Event(node, Kind.CHANGED, state, news.get("detail", ""), STATE, dict(known)))
