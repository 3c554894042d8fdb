"""What a rollout makes of one node's plan: whether it needs a turn, what to go back to, and how it is judged."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils import layout
from ...module_utils.checks import NOT_RUN, PASSED, PENDING
from ...module_utils.rollout import claim, states
from .. import history, report
from ..drivers.options import MODULES
from ..errors import GpureadyError
from ..node import Node
from .staging import built_for

Plan = Mapping[str, Any]
# By the state of a node, the only variables that its record may overrule.
OVERRULED = {
    states.CHANGING: ("settled", ("gpuready_driver", "gpuready_driver_source", "gpuready_kernel_module")),
    states.UNDOING: ("before", ("gpuready_module_options",)),
}


def as_if_idle(facts: dict[str, Any]) -> dict[str, Any]:
    """Its jobs will have ended by the time that it is changed."""
    return {
        **facts,
        "driver": {**facts["driver"], "users": [each for each in facts["driver"]["users"] if each["daemon"]]},
    }


def target(plan: Plan) -> str:
    """The stack in words, by which a canary's is told from another."""
    module = plan["stack"].get("kernel_module")
    return ", ".join([name for _, name, _ in report.stack_rows(plan)] + [f"{module} module"] * bool(module))


def gated(node: Node, plan: Plan, record: claim.Record, run: claim.Run) -> dict[str, Any]:
    """The node's part in a rollout, as the fields of a `Member` and what it would change."""
    if plan.get("left_alone"):
        return {"state": states.MATCHING, "detail": f"left alone: {plan['left_alone']}"}
    was_out, waits_for = claim.is_out(record), plan["enrolment"] or _reboot_without_consent(plan)
    if waits_for and plan["changes"]:
        raise GpureadyError(f"The node could not return to service. {waits_for}.")
    is_claimed = run.owns(record) and record["state"] in states.WAITING
    steps = [why for change in plan["changes"].values() for why in change["why"]] + ["reboot"] * plan["reboot"]
    if waits_for:
        state, detail = states.SKIPPED, f"{waits_for}."
    elif steps or was_out:
        is_staged = is_claimed and (record["state"], record["target"]) == (states.STAGED, target(plan))
        state, detail = (
            states.STAGED if is_staged else states.GATED,
            "; ".join(steps) or "verify, and return to service",
        )
    else:
        state, detail = states.MATCHING, ""
    hardware = [name.partition(" (")[0] for name in plan["gpus"]] + ["NVSwitch"] * bool(node.facts["nvswitches"])
    return {
        "state": state,
        "detail": detail,
        "kind": f"{' + '.join(hardware)}, {node.host.system} {node.host.arch}: {target(plan)}",
        "is_busy": bool(node.jobs),
        "was_out": was_out,
        "is_claimed": is_claimed,
    }


def to_remember(node: Node, plan: Plan) -> dict[str, Any]:
    """What the node's record keeps from before it was staged."""
    options = re.findall(r"(?m)^options (\S+) (\S+)$", node.managed["files"].get(layout.MODULE_OPTIONS) or "")
    stack, settled = plan["stack"], {}
    # Named in full, the staged driver is taken from the node, and no source is asked while that is out of service.
    if plan["reasons"].get("driver") != "locked" and plan["changes"].get("driver", {}).get("switch", {}).get("old"):
        values = (stack["driver"], plan["sources"]["driver"], stack["kernel_module"])
        settled = dict(zip(OVERRULED[states.CHANGING][1], values, strict=True))
    return {
        "target": target(plan),
        "is_real": node.facts["system"]["own_kernel"],
        "settled": settled,
        "built_for": built_for(plan["changes"]),
        "before": {
            "pins": history.present(node),
            "gpuready_module_options": [f"{module}.{option}" for module, option in options if module in MODULES],
        },
    }


def overrides(record: claim.Record) -> dict[str, Any]:
    """The variables that make a plan come to the staged stack, or to the one before."""
    state = record["then"] if record["state"] == states.DRAINING else record["state"]
    part, names = OVERRULED.get(state, ("before", ()))
    # A bundle has only the stack to come.
    others = {"gpuready_bundle": ""} if state == states.UNDOING else {}
    return {name: record[part][name] for name in names if name in record[part]} | others


def objection(checks: Sequence[Mapping[str, str]], must_use_gpus: bool) -> str:
    """Why checks, none of which has failed, do not yet prove a node fit for service."""
    for check in (each for each in checks if each["status"] == PENDING):
        return f"The check {check['name']} is pending: {check['detail']}."
    # Every other check of the GPUs runs if this one has passed.
    answering = next((each for each in checks if each["name"] == "gpu"), {"status": NOT_RUN, "detail": "it has none"})
    if must_use_gpus and answering["status"] != PASSED:
        return f"A canary passes only if its GPU checks ran, and they did not: {answering['detail']}."
    return ""


def _reboot_without_consent(plan: Plan) -> str:
    if plan["reboot"] or not plan["pending"]:
        return ""
    return f"It needs a reboot ({'; '.join(plan['pending'])}), so set gpuready_reboot to true"
