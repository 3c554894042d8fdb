"""What a run has come to on one node, gathered from its tasks' results for the summary and the command line."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..module_utils.checks import NOT_RUN
from . import report

LONGEST_ERROR = 2000


@dataclass
class Outcome:
    plan: dict[str, Any] = field(default_factory=dict)
    checks: list[dict[str, Any]] | None = None
    is_rehearsal: bool = False
    error: tuple[str, str] | None = None
    kind_of_error: str | None = None
    warnings: list[str] = field(default_factory=list)

    def add(self, action: str, result: Mapping[str, Any]) -> None:
        """`action` is the task's, as a fully qualified name."""
        name = action.rpartition(".")[2]
        if name == "gpu_plan" and "verdict" in result:
            self._add_plan(dict(result))
        elif name in ("gpu_verify", "gpu_twins", "nccl_all_reduce"):
            self.checks = result.get("checks")
        elif name == "driver_switch" and self.plan:
            self.warnings += result.get("problems", ())
            if result.get("needs_reboot") and not self.plan["pending"]:
                self.plan["pending"] = ["the loaded driver could not be unloaded"]
        elif name == "reboot" and self.plan and result.get("rebooted"):
            self.plan["pending"] = []

    def fail(self, task: str, result: Mapping[str, Any]) -> None:
        """A loop's own message only says that an item failed."""
        failures = [each for each in result.get("results", ()) if isinstance(each, Mapping) and each.get("failed")]
        messages = dict.fromkeys(str(each.get("stderr") or each.get("msg", "")) for each in failures or [result])
        self.error = (task, "\n".join(messages)[:LONGEST_ERROR])
        self.kind_of_error = result.get("error")

    def _add_plan(self, plan: dict[str, Any]) -> None:
        """Verification plans again, and so does each role that runs alone."""
        earlier = self.plan
        if earlier and plan["purpose"] == "verify":
            earlier.update(pending=plan["pending"], enrolment=plan.get("enrolment"))
        elif earlier.get("may_reboot") and not earlier["is_partial"] and plan.get("is_partial"):
            # The driver's second look, after a reboot.
            earlier["pending"] = plan["pending"]
        else:
            self.is_rehearsal = plan["is_rehearsal"]
            self.plan = {**plan, "changes": {**earlier.get("changes", {}), **plan["changes"]}}

    @property
    def pending(self) -> list[tuple[str, str]]:
        enrolment = self.plan.get("enrolment")
        return [
            *(("reboot", reason) for reason in self.plan.get("pending", ())),
            *([("key", enrolment)] if enrolment else ()),
        ]

    @property
    def known_checks(self) -> list[dict[str, Any]]:
        # What the probe saw before a change says nothing about after it.
        return self.checks or ([] if self.plan.get("changes") else self.plan.get("checks", []))

    def as_dict(self) -> dict[str, Any]:
        plan = self.plan
        failure = {"task": self.error[0], "msg": self.error[1], "error": self.kind_of_error} if self.error else {}
        return {
            **{key: plan.get(key) for key in ("gpus", "left_alone", "verdict", "findings", "stack", "sources")},
            "changes": {role: change["why"] for role, change in plan.get("changes", {}).items()},
            "checks": self.known_checks,
            "benchmarks": [check["benchmark"] for check in self.known_checks if "benchmark" in check],
            "pending": [reason for _, reason in self.pending],
            "warnings": self.warnings,
            "failed": bool(self.error),
            **failure,
        }

    def rows(self) -> report.Rows:
        plan = self.plan
        is_done = not (self.is_rehearsal or plan.get("purpose") == "verify" or (self.error and self.checks is None))
        rows = report.plan_rows(plan, is_done) if plan else []
        rows += [("warn", "", warning) for warning in self.warnings]
        if self.error and self.checks is None and plan.get("verdict") != "refuse":
            task, message = self.error
            rows += [("failed", "" if index else task, line) for index, line in enumerate(message.splitlines() or [""])]
        pending = [("pending", *each) for each in self.pending]
        if not plan.get("stack"):
            return rows + pending
        rows += [("checks", check["name"], f"{check['status']}: {check['detail']}") for check in self.known_checks]
        if self.checks is None:
            rows.append(("checks", "programs", f"{NOT_RUN}: {self._why_unchecked()}"))
        return rows + (pending or [("pending", "nothing", "")])

    def _why_unchecked(self) -> str:
        if self.error:
            return "see above"
        return "check mode" if self.is_rehearsal else "set gpuready_verify to always to run them"
