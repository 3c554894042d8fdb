"""Which nodes may have their turn now, and when to halt. The Python engine and the playbook both ask here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ...module_utils.rollout import states
from ...module_utils.rollout.states import DONE, DRAINING, FAILURES, SKIPPED, STAGED, TURN, WAITING
from ..diff.change import some
from ..errors import InputError
from .policy import PREFIX, Policy, nodes

FINISHED, INCOMPLETE, HALTED, REFUSED = "done", "incomplete", "halted", "refused"
# A label and its value, for the nodes that share a limit.
Group = tuple[str, str]
FLEET: Group = ("", "")


@dataclass
class Member:
    node: str
    state: str
    detail: str = ""
    kind: str = ""  # its hardware and the stack that it is to get; empty if it has no GPU or was not reached
    labels: Mapping[str, str] = field(default_factory=dict)
    is_busy: bool = False  # when it was gated
    was_out: bool = False  # an earlier rollout left it out of service
    canary: bool = False

    @classmethod
    def of(cls, known: Mapping[str, Any]) -> Member:
        return cls(**{each.name: known[each.name] for each in fields(cls) if each.name in known})

    @property
    def is_out(self) -> bool:
        is_back = self.state in (DONE, states.ROLLED_BACK)
        return self.state in (*TURN, states.OUT, states.LOST) or (self.was_out and not is_back)

    @property
    def groups(self) -> list[Group]:
        return [FLEET, *self.labels.items()]


def common_policy(of_nodes: Mapping[str, Mapping[str, Any]]) -> Policy | None:
    """The one that the gate read on every node."""
    if not of_nodes:
        return None
    first, policy = next(iter(of_nodes.items()))
    for node, its in of_nodes.items():
        for name in (name for name in policy if its[name] != policy[name]):
            raise InputError(f"{PREFIX}{name} is for the whole fleet, and differs between {first} and {node}.")
    return Policy(**policy)


class Schedule:
    """Once it has the members, their states change through `move` alone."""

    def __init__(self, policy: Policy, members: Iterable[Member]) -> None:
        self.policy, self.members = policy, {member.node: member for member in members}
        everyone = self.members.values()
        self._sizes = Counter(group for member in everyone if member.kind for group in member.groups)
        self._budget = nodes(policy.max_failures, self._sizes[FLEET])
        limits = {FLEET[0]: policy.max_unavailable, **policy.max_unavailable_per}
        self._limits = {
            group: max(1, nodes(limits[group[0]], size)) for group, size in self._sizes.items() if group[0] in limits
        }
        # Those that are out make room by going first, and the busy get time to finish by going last.
        in_order = sorted(everyone, key=lambda member: (not member.was_out, member.is_busy))
        self._waiting = {member.node: member for member in in_order if member.state in WAITING}
        self._kinds = {member.kind for member in self._waiting.values()}
        self._canaries = [member for member in everyone if member.canary]
        self._failures: dict[str, Member] = {}
        self._out: Counter[Group] = Counter()
        self._in_turn: Counter[Group] = Counter()
        for member in everyone:
            self._count(member, 1)

    def move(self, node: str, state: str) -> None:
        member = self.members[node]
        self._count(member, -1)
        member.state = state
        self._count(member, 1)
        if state not in WAITING:
            self._waiting.pop(node, None)

    def admit(self, among: Container[str] | None = None, is_patient: bool = True) -> list[Member]:
        """Starts every turn that can start. With patience, the proven kinds wait for the other kinds' canaries."""
        if self.halt:
            return []
        passed = Counter(each.kind for each in self._canaries if each.state == DONE)
        trying = Counter(each.kind for each in self._canaries if each.state in TURN)
        unproven = {kind for kind in self._kinds if passed[kind] < self.policy.canaries}
        admitted = []
        candidates = [each for each in self._ready(among) if each.kind in unproven] if unproven else []
        # A node that is broken or busy already says little, and late, about the new stack.
        for member in sorted(candidates, key=lambda each: each.was_out):
            if (passed + trying)[member.kind] < self.policy.canaries and self._has_room(member):
                member.canary = True
                self._canaries.append(member)
                trying[member.kind] += 1
                admitted.append(self._start(member))
        for member in () if trying and is_patient else self._ready(among):
            if member.kind not in unproven and self._has_room(member):
                admitted.append(self._start(member))
            elif not member.was_out and self._out[FLEET] >= self._limits[FLEET]:
                break
        for member in admitted:
            del self._waiting[member.node]
        return admitted

    @property
    def halt(self) -> str:
        """Why no further turn may start."""
        if failed := [each.node for each in self._failures.values() if each.canary]:
            return f"A canary has failed: {some(failed)}."
        if len(self._failures) > self._budget:
            return f"More nodes have failed than the {self._budget} of {PREFIX}max_failures: {some(self._failures)}."
        return ""

    def waves(self) -> list[list[Member]]:
        """The turns to come, if all of them take as long and succeed."""
        copies = (
            replace(each, state=STAGED if each.state in WAITING else each.state) for each in self.members.values()
        )
        rehearsal, waves = Schedule(self.policy, copies), []
        wave = [each for each in rehearsal.members.values() if each.state in TURN] + rehearsal.admit()
        while wave:
            waves.append(wave)
            for member in wave:
                rehearsal.move(member.node, DONE)
            wave = rehearsal.admit()
        return waves

    def verdict(self) -> tuple[str, str]:
        """Once no turn is going on and none can start: how the rollout has ended, and why."""
        if self._waiting and not self.halt:
            out = [each.node for each in self.members.values() if each.is_out]
            return HALTED, f"The nodes that are out of service leave no room for another: {some(out)}."
        if self.halt:
            return HALTED, self.halt
        if behind := [each.node for each in self.members.values() if each.state in (SKIPPED, *FAILURES)]:
            return INCOMPLETE, f"These nodes do not have their stack: {some(behind)}."
        return FINISHED, "Every node has its stack."

    def _ready(self, among: Container[str] | None) -> Iterator[Member]:
        for member in self._waiting.values():
            if member.state == STAGED and (among is None or member.node in among):
                yield member

    def _start(self, member: Member) -> Member:
        self._count(member, -1)
        member.state = DRAINING
        self._count(member, 1)
        return member

    def _has_room(self, member: Member) -> bool:
        """One that is out already takes no more away."""
        taken = self._in_turn if member.is_out else self._out
        return all(taken[group] < self._limits[group] for group in member.groups if group in self._limits)

    def _count(self, member: Member, step: int) -> None:
        for group in member.groups:
            self._out[group] += step * member.is_out
            self._in_turn[group] += step * (member.state in TURN)
        if step > 0 and member.state in FAILURES:
            self._failures[member.node] = member
        else:
            self._failures.pop(member.node, None)


def refusal(members: Iterable[Member]) -> str:
    """Empty if the gate has let every node pass that it could reach."""
    refused = [each.node for each in members if each.state == states.REFUSED]
    return f"The gate refuses {some(refused)}, so the rollout does not start." if refused else ""


def after_failure(state: str | None, is_unreachable: bool) -> str:
    """Of a node whose tasks broke off in this state, with no word from its record."""
    if state in TURN:
        return states.LOST
    if is_unreachable:
        return SKIPPED
    return states.FAILED if state in (states.STAGING, STAGED) else states.REFUSED
