"""From a host's reading to its status. Like hosts are planned once, and no package source is asked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from ansible_collections.gpuready.stack.plugins.module_utils.checks import FAILED
from ansible_collections.gpuready.stack.plugins.plugin_utils import lockfile, planner, report, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.choice import VERIFY
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import REFUSE
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import Node
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Offer
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply
from ansible_collections.gpuready.stack.plugins.plugin_utils.versions import series

from .results import Health, Status
from .survey import Reading, failure, tables_of

GPU_KEYS = ("address", "name", "compute_capability", "bound_to")
DRIVER_KEYS = ("loaded", "installed", "next_boot", "kernel_module")


class Assessor:
    def __init__(self) -> None:
        self._memo = Memo()

    def __call__(self, reading: Reading) -> Status:
        found = {"groups": reading.host.groups, "via": reading.via, "failed": False}
        if reading.failure:
            found |= {key: reading.failure[key] for key in ("failed", "msg", "error") if key in reading.failure}
            return Status(health=Health.UNREACHABLE if reading.failure.get("unreachable") else Health.UNKNOWN, **found)
        try:
            found |= _described(reading)
            found |= self._compared(reading)
        except Exception as error:
            found |= failure(error)
        if reading.diagnosis:
            found["diagnosis"] = {key: reading.diagnosis[key] for key in ("verdict", "findings", "not_checked")}
        return Status(health=_health(found), **found)

    def _compared(self, reading: Reading) -> dict[str, Any]:
        for name, problem in reading.host.problems.items():
            raise InputError(f"{name}: {problem}")
        variables = reading.host.variables
        chosen = self._memo(("settings", variables), lambda: settings.read(variables))
        path = lockfile.location(chosen.lock, must_exist=True)
        entries = self._memo(("lock", path), lambda: lockfile.read(path) if path and path.exists() else None)
        supply = Supply(reading.facts, chosen, self._memo, _ask_nothing)
        plan = planner.plan(supply, entries, purpose=VERIFY)
        return {
            **(
                {"failed": True, "msg": report.refusal(plan, "Its stack is refused.")}
                if plan["verdict"] == REFUSE
                else {}
            ),
            "lock_file": None if entries is None else str(path),
            **{key: plan.get(key) for key in ("left_alone", "stack", "verdict", "findings")},
            "changes": {role: change["why"] for role, change in plan["changes"].items()},
            "pending": [*plan["pending"], *filter(None, [plan.get("enrolment")])],
            # That one only repeats the changes.
            "checks": [check for check in plan["checks"] if check["name"] != "stack"],
        }


def _ask_nothing(*question: object) -> NoReturn:
    raise SourceError("Only the host's package sources could tell, and `status` asks none. Run `gpuready plan`.")


def _described(reading: Reading) -> dict[str, Any]:
    facts, system = reading.facts, reading.facts["system"]
    driver = facts["driver"]["installed"] or facts["driver"]["loaded"]
    node = Node(tables_of(reading.host), facts)
    above = {offer.layer: _version(offer) for offer in node.kept([])}
    return {
        "gpus": [{**{key: gpu[key] for key in GPU_KEYS}, "answers": bool(gpu["live"])} for gpu in facts["gpus"]],
        "system": " ".join(filter(None, (system["distribution"], system["version"], system["arch"]))),
        "kernel": {key: facts["kernel"][key] for key in ("running", "next_boot")},
        "driver": {key: facts["driver"][key] for key in DRIVER_KEYS},
        "installed": {**({"driver": driver} if driver else {}), **above},
        "unverified": facts["managed"]["unverified"],
    }


def _version(offer: Offer) -> str:
    """As a plan's stack has it."""
    return series(offer.version) if offer.layer == "cuda" else offer.version


def _health(found: Mapping[str, Any]) -> Health:
    has_failed_check = any(check["status"] == FAILED for check in found.get("checks", ()))
    applies = {
        Health.BROKEN: has_failed_check or found.get("diagnosis", {}).get("verdict") == REFUSE,
        Health.UNKNOWN: found["failed"],
        Health.DRIFTED: found.get("changes"),
        Health.PENDING: found.get("pending"),
        Health.NO_GPU: found.get("left_alone"),
    }
    return next((health for health, holds in applies.items() if holds), Health.HEALTHY)
