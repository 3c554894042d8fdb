"""A host's status in the words that every kind of report uses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ansible_collections.gpuready.stack.plugins.module_utils.checks import FAILED, NOT_RUN
from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import OK, REFUSE
from ansible_collections.gpuready.stack.plugins.plugin_utils.report import TITLES, printable, sentence

from ..results import Health, Status

FAULT, DRIFT, PENDING, WARNING, NOTE = LEVELS = ("fault", "drift", "pending", "warning", "note")
REMEDIES = {
    "unreachable": "Check that the node is up, and that `ssh` gets in without a question.",
    "not-judged": "Put that right, and run `gpuready status` again.",
    "check": "Run `gpuready doctor` for the cause. `gpuready apply` repairs what it installed.",
    "drift": "Run `gpuready apply`, or `gpuready rollout` for nodes in service.",
    "pending": "See to it when the node is idle. `gpuready apply -e gpuready_reboot=true` reboots.",
    "unverified": "Run `gpuready verify`.",
}


@dataclass(frozen=True)
class Problem:
    level: str
    rule: str
    message: str
    remedy: str = ""
    source: str = ""


@dataclass(frozen=True)
class Summary:
    """Its text has no control characters."""

    name: str
    health: Health
    groups: list[str]
    gpus: dict[str, int]  # by model
    answering: int
    system: str
    kernel: str
    driver: dict[str, str]  # loaded, installed, next_boot, kernel_module
    installed: dict[str, str]
    planned: dict[str, str]
    problems: list[Problem]

    @classmethod
    def of(cls, name: str, status: Status) -> Self:
        stack = status.stack or {}
        planned = {layer: stack.get(layer) for layer in TITLES}
        planned |= {each["name"]: each["version"] for each in stack.get("frameworks", ())}
        problems = dict.fromkeys(Problem(*map(printable, each)) for each in _problems(status))
        return cls(
            printable(name),
            status.health,
            [printable(group) for group in status.get("groups", ())],
            dict(Counter(map(printable, status.gpus))),
            sum(bool(gpu["answers"]) for gpu in status.get("gpus", ())),
            printable(status.get("system") or ""),
            printable(status.get("kernel", {}).get("running") or ""),
            _known(status.get("driver", {})),
            _known(status.installed),
            _known(planned),
            sorted(problems, key=lambda problem: LEVELS.index(problem.level)),
        )

    @property
    def hardware(self) -> str:
        return ", ".join(f"{count} x {model}" for model, count in self.gpus.items())

    @property
    def frameworks(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.installed.items() if name not in TITLES)


def _known(versions: Mapping[str, object]) -> dict[str, str]:
    return {printable(name): printable(version) for name, version in versions.items() if version}


def _problems(status: Status) -> Iterator[tuple[str, ...]]:
    if status.error and status.verdict != REFUSE:
        rule = "unreachable" if status.health == Health.UNREACHABLE else "not-judged"
        yield FAULT, rule, status.error, REMEDIES[rule]
    for each in (*status.diagnosis.findings, *status.findings):
        if each.severity != OK:
            level = FAULT if each.severity == REFUSE else WARNING
            yield level, each.rule, sentence(each.message), each.remedy, each.source
    for check in status.checks:
        # The doctor's cause says more than the symptom.
        if check.status == FAILED and status.diagnosis.verdict != REFUSE:
            yield FAULT, f"{check.name}-check", sentence(check.detail), REMEDIES["check"]
        elif check.status == NOT_RUN:
            yield NOTE, f"{check.name}-check", f"The {check.name} check was not run: {check.detail}."
    if steps := [step for each in status.changes.values() for step in each]:
        yield DRIFT, "differs-from-plan", f"To match its plan: {'; '.join(steps)}.", REMEDIES["drift"]
    for reason in status.pending:
        yield PENDING, "reboot", sentence(reason.removesuffix(".")), REMEDIES["pending"]
    if status.get("unverified") and not status.pending:
        yield WARNING, "unverified", "The checks have not passed since the last change.", REMEDIES["unverified"]
