"""Solve, gate and diff: from a node's facts and settings to its plan."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ..module_utils.checks import FAILED, check
from . import health, history, lockfile
from .answer import Answer
from .bundles.supply import BundledSupply
from .choice import LOCK, PROVISION, REMOVE, UPGRADE, VERIFY, Choice
from .diff.bazel import bazel
from .diff.change import Change, Context
from .diff.driver.role import driver as driver_change
from .diff.framework import framework
from .diff.nouveau import nouveau
from .diff.removal import removal
from .diff.samples import samples
from .diff.toolkit import cuda, library
from .diff.workstation import workstation
from .errors import GpureadyError, unknown_name
from .findings import REFUSE, Notes, verdict
from .gate import waived
from .request import keras_backend
from .settings import FRAMEWORK_ROLES, Settings
from .sources.supply import Supply

# In the order to run them. nouveau is turned off only once its replacement is built.
ROLES: dict[str, Callable[[Context], Change]] = {
    "driver": driver_change,
    "nouveau": nouveau,
    "cuda": cuda,
    "cudnn": partial(library, layer="cudnn"),
    "nccl": partial(library, layer="nccl"),
    "bazel": bazel,
    **{role: partial(framework, name=name) for name, role in FRAMEWORK_ROLES.items()},
    "samples": samples,
    "workstation": workstation,
}


def plan(
    supply: Supply,
    entries: Sequence[lockfile.Entry] | None = None,
    roles: Collection[str] = (),
    purpose: str = PROVISION,
) -> dict[str, Any]:
    """The plan for the supply's node, made once for all like nodes. `entries` are those of its lock file, if any."""
    for name in set(roles) - ROLES.keys():
        raise unknown_name("role", name, ROLES)
    if supply.settings.bundle and purpose == PROVISION:
        supply = BundledSupply(supply)
        entries = entries or supply.entries
    own = cache(partial(_plan, supply, entries, roles, purpose))

    def shareable() -> dict[str, Any] | None:
        # Nodes that are alike in their facts may still have different apt sources.
        result = own()
        return None if supply.has_asked_node else result

    question = ("plan", supply.node.likeness(), supply.settings, entries is None, roles, purpose)
    shared = supply.memo(question, shareable)
    return dict(shared or own())


def _plan(
    supply: Supply, entries: Sequence[lockfile.Entry] | None, roles: Collection[str], purpose: str
) -> dict[str, Any]:
    node, notes = supply.node, Notes()
    nothing_to_do = {"gpus": node.gpu_names(), "changes": {}, "pending": [], "checks": [], "todo": []}
    for problem in node.managed["unreadable"]:
        raise GpureadyError(problem)
    if purpose == REMOVE:
        return {**nothing_to_do, **_removal(supply, notes)}
    if not node.host.gpus:
        why = "its GPUs are passed through to virtual machines" if node.facts["gpus"] else "no NVIDIA GPU"
        return {**nothing_to_do, **Answer([], []).as_dict(), "left_alone": why}
    roles = _in_order(roles, supply.settings)
    choice = Choice(supply, roles, purpose, notes)
    solved = choice.make(entries)
    work: dict[str, Any] = {}
    if solved.stack is not None and verdict(notes) != REFUSE:
        if purpose in (LOCK, UPGRADE):
            entry = lockfile.entry_for(node, choice.wishes, solved.stack, supply)
            work = {"entry": entry, "is_installed": node.installed_driver is not None}
        else:
            work = _work(Context(supply, solved.stack, solved.givens, roles, purpose == VERIFY, notes))
            if isinstance(supply, BundledSupply):
                work["changes"] = supply.delivered(work["changes"])
    findings = [*(waived(each, supply.settings.request.waivers) for each in notes), *solved.findings]
    if verdict(findings) == REFUSE:
        return {**nothing_to_do, **replace(solved, findings=findings, stack=None).as_dict()}
    locked = dict.fromkeys(solved.reasons.keys() & (choice.entry["stack"] if choice.entry else ()), "locked")
    return {**nothing_to_do, **work, **replace(solved, findings=findings, reasons=solved.reasons | locked).as_dict()}


def _in_order(roles: Collection[str], settings: Settings) -> list[str]:
    """A role that runs alone brings those that it cannot do without."""
    wanted, layers = {*(roles or ROLES)}, [wish.layer for wish in settings.request.wishes]
    if "keras" in layers and wanted & (sharing := {"keras", FRAMEWORK_ROLES[keras_backend(layers)]}):
        wanted |= sharing
    for wish in settings.request.wishes:
        if FRAMEWORK_ROLES.get(wish.layer) in wanted and (wish.from_source or wish.layer == "torch7"):
            wanted |= {"cuda", "cudnn", "nccl", *["bazel"] * (wish.layer == "tensorflow")}
    wanted |= {"cuda"} if "samples" in wanted else set()
    return [name for name in ROLES if name in wanted]


def _removal(supply: Supply, notes: Notes) -> dict[str, Any]:
    change = removal(supply.node, supply.settings, notes)
    findings = [waived(each, supply.settings.request.waivers) for each in notes]
    judged = Answer(findings, []).as_dict()
    if not change or verdict(findings) == REFUSE:
        return judged
    reboot = bool(change["pending"]) and supply.settings.reboot
    return {**judged, "changes": {"remove": change}, "todo": ["remove"], "pending": change["pending"], "reboot": reboot}


def _work(context: Context) -> dict[str, Any]:
    node, settings = context.node, context.supply.settings
    for role in context.roles:
        context.changes[role] = ROLES[role](context)
    changes = {role: change for role, change in context.changes.items() if change.why}
    driver = context.changes.get("driver") or Change(context)
    is_coming = "switch" in driver.data and not context.offline
    # A driver that is not installed, and is not coming either, was only assumed for the other layers to fit.
    is_assumed = not is_coming and (driver.enrolment or "driver" not in context.roles)
    stack = {layer: part for layer, part in context.stack.items() if layer != "driver" or part.kept or not is_assumed}
    if driver.data["loads"] if is_coming else driver.enrolment:
        pending = []
    else:
        next_boot = stack["driver"].version if is_coming else node.facts["driver"]["next_boot"]
        pending = driver.pending or health.reboot_reasons(node, next_boot)
    waiting_for = "the signing key to be enrolled" if driver.enrolment else "a reboot" * bool(pending)
    checks = health.state_checks(node, stack, waiting_for)
    if changes and context.offline:
        todo = "; ".join(why for change in changes.values() for why in change.summary())
        checks.insert(0, check("stack", FAILED, f"the node differs from its plan: {todo}"))
    reboot = bool(pending) and settings.reboot and not driver.enrolment
    is_in_doubt = any(each["status"] == FAILED for each in checks) or (node.managed["unverified"] and not waiting_for)
    verify = settings.verify == "always" or (settings.verify != "never" and bool(changes or reboot or is_in_doubt))
    built = [change.data["environment"] for change in context.changes.values() if "environment" in change.data]
    if changes and (record := history.noting(node, stack, built)):
        next(iter(changes.values())).data["record"] = record
    return {
        "changes": {role: change.as_dict() for role, change in changes.items()},
        "todo": [*changes, *["reboot"] * reboot, *["verify"] * verify],
        "pending": pending,
        "enrolment": driver.enrolment,
        "reboot": reboot,
        "may_reboot": settings.reboot and not driver.enrolment,
        "is_partial": len(context.roles) < len(ROLES),
        "in_service": bool(node.facts["driver"]["loaded"]),
        "checks": checks,
        "expected": health.expected(node, stack, context.givens, checks[-1], settings),
    }
