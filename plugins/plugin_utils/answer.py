"""The one entry to the gate and the solver: a request in; a verdict, findings, a stack and its reasons out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import remedies
from .catalog import Catalog
from .findings import REFUSE, SEVERITIES, WARN, Finding, Notes, verdict
from .parts import ADOPTED, Bazel, Build, Driver, Framework, Keras, Part, Wheel
from .request import Request, Wish, keras_backend
from .solver import Solver, Stack
from .vendor.names import DOWNLOAD_PAGES, where_to_put
from .versions import above, order


@dataclass(frozen=True)
class Answer:
    findings: list[Finding]
    givens: list[Part]
    stack: Stack | None = None  # None if refused
    reasons: dict[str, str] = field(default_factory=dict)
    conflict: list[Wish] = field(default_factory=list)
    nearest: Stack | None = None

    def as_dict(self) -> dict[str, Any]:
        return {
            "verdict": verdict(self.findings),
            "findings": [finding.as_dict() for finding in self.findings],
            "stack": describe(self.stack),
            "sources": {layer: part.origin for layer, part in (self.stack or {}).items() if part.origin},
            "reasons": self.reasons,
            "conflict": [str(wish) for wish in self.conflict],
            "nearest": describe(self.nearest),
        }


def answer(catalog: Catalog, request: Request) -> Answer:
    solver = Solver(catalog, request)
    wishes = request.wishes
    of_host = [finding for finding, _ in solver.gate.judge(solver.givens)]
    if verdict(of_host) == REFUSE:
        return Answer(_worst_first(of_host), solver.givens)
    stack = solver.solve(wishes)
    if stack is None:
        return _refusal(solver)
    findings, pins = [], [remedies.held(wish, stack) for wish in wishes]
    for finding, parts in solver.gate.judge([*solver.givens, *stack.values()]):
        better = remedies.without(solver, pins, stack, finding, parts) if finding.severity == WARN else None
        findings.append(_remedied(solver, finding, pins, stack, better))
    findings += _files_to_fetch(wishes)
    reasons = {wish.layer: _reason(solver, wish, stack) for wish in wishes}
    return Answer(_worst_first(findings), solver.givens, stack, reasons)


def describe(stack: Stack | None) -> dict[str, Any] | None:
    if stack is None:
        return None
    described: dict[str, Any] = dict.fromkeys(("driver", "kernel_module", "cuda", "cudnn", "nccl", "bazel"))
    described["frameworks"] = []
    for layer, part in stack.items():
        if isinstance(part, Framework):
            described["frameworks"].append(_framework(part, stack))
        else:
            described[layer] = part.shown
        if isinstance(part, Driver):
            described["kernel_module"] = part.kernel_module or None
    return described


def _framework(part: Framework, stack: Stack) -> dict[str, str | None]:
    backend = stack.get(keras_backend(stack)) if isinstance(part, Keras) else None
    python = part.python or getattr(backend, "python", "")
    described = {"name": part.name, "version": part.version, "variant": part.variant or None, "python": python or None}
    if isinstance(part, Build):
        described["from"] = "source"
    if isinstance(part, Wheel) and part.runtime:
        described["runtime"] = part.cuda
    return described


def _files_to_fetch(wishes: Sequence[Wish]) -> Notes:
    notes = Notes()
    for wish in (each for each in wishes if each.files):
        message = f"gpuready cannot download {wish.files}"
        notes.warn("needs-file", wish.layer, message, where_to_put(wish.layer), DOWNLOAD_PAGES[wish.layer])
    return notes


def _refusal(solver: Solver) -> Answer:
    wishes = solver.request.wishes
    attempt = remedies.closest_attempt(solver, wishes)
    nearest = remedies.nearest_stack(solver, wishes)
    found = Notes(finding for finding, _ in solver.gate.judge([*solver.givens, *attempt.values()]))
    for wish in wishes:
        if not solver.candidates(wish):
            found.refuse("not-offered", wish.layer, f"no source that can be used here offers {wish}", "")
    findings = [
        _remedied(solver, each, wishes, attempt, nearest) if each.severity == REFUSE else each for each in found
    ]
    return Answer(_worst_first(findings), solver.givens, None, {}, remedies.smallest_conflict(solver, wishes), nearest)


def _remedied(solver: Solver, finding: Finding, wishes: Sequence[Wish], before: Stack, after: Stack | None) -> Finding:
    if after is None or not (fix := remedies.differences(wishes, before, after)):
        return finding
    return replace(finding, remedy=remedies.in_words(solver, finding, fix, before, after), fix=fix)


def _worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(
        findings, key=lambda finding: (-SEVERITIES.index(finding.severity), "gpu" not in finding.about, finding.rule)
    )


def _reason(solver: Solver, wish: Wish, stack: Stack) -> str:
    """Why this version: mostly, what speaks against the next newer one."""
    part = stack[wish.layer]
    if part.kept:
        return "already installed" + (", by other means" if part.origin == ADOPTED else "")
    if wish.version:
        return "asked for"
    others = [other for layer, other in stack.items() if layer != wish.layer]
    newer = [
        each for each in solver.candidates(wish) if above(each.version, part.version) and each.origin == part.origin
    ]
    if not newer:
        return f"the newest that {part.origin} offers" if part.origin else "the newest"
    has = {finding.rule for finding in solver.beside(part, others)}
    said = []
    for rival in sorted(newer, key=lambda each: order(each.version)):
        objections = solver.beside(rival, others)
        if objections := [finding for finding in objections if finding.rule not in has or finding.severity == REFUSE]:
            said.append(_worst_first(objections)[0])
    if said:
        # That the source lacks one release for this CUDA does not explain why the others were passed over.
        return min(said, key=lambda finding: finding.rule == "library-source").message
    if isinstance(part, Bazel):
        return "the newest that builds without Bazel's online registry"
    return (
        "the newest long-lived branch"
        if isinstance(part, Driver)
        else "the newest that leaves the other layers a choice"
    )
