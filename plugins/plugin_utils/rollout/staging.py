"""The part of a plan that no running program notices: the driver's build, and whatever gets a new folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils import layout
from ..diff.change import LISTS

Change = Mapping[str, Any]
NOTHING: Change = {kind: [] for kind in (*LISTS, "homes", "directories")}
BENEATH_BUILDS = {"cuda", "cudnn", "nccl", "bazel"}


def staging(changes: Mapping[str, Change], managed: Mapping[str, Any]) -> dict[str, Any]:
    """`managed` is the probe's. The changes that come back are for the same roles as those that they are cut from."""
    can_build = not BENEATH_BUILDS & changes.keys()
    others = (_beside(change, managed, can_build) for role, change in changes.items() if role != "driver")
    return {
        "driver": None if built_for(changes) is None else _driver(changes["driver"]),
        "others": list(filter(None, others)),
    }


def built_for(changes: Mapping[str, Change]) -> list[str] | None:
    """The kernels whose modules staging builds; None if it stages no driver."""
    new = changes.get("driver", {}).get("switch", {}).get("new")
    return list(new["kernels"]) if new else None


def pass_over_staged(changes: Mapping[str, dict[str, Any]], kernels: list[str] | None) -> None:
    """Unless a kernel has come since, the driver needs neither the network nor a build while the node is out."""
    if kernels is not None and built_for(changes) == kernels:
        driver = changes["driver"]
        driver["is_staged"] = True
        if not any(driver.get("packages", {}).get(key) for key in ("install", "reinstall", "remove", "holds")):
            driver.pop("packages", None)


def _driver(change: Change) -> Change:
    early = _only(change, "homes", "uploads", "bundle", "packages", "key", "sign_tool", "switch")
    # Its other files are what tells the next plan that the modules have to be reloaded.
    return {**NOTHING, **early, "files": [file for file in change["files"] if file["path"] == layout.SIGN_TOOL]}


def _beside(change: Change, managed: Mapping[str, Any], can_build: bool) -> Change | None:
    is_built = can_build and "build" in change and change["environment"] not in managed["environments"]
    early = {
        "conda": [job for job in change["conda"] if job["path"] not in managed["prefixes"]],
        "wheels": [job for job in change["wheels"] if job["path"] not in managed["environments"]],
        **(_only(change, "packages", "build") if is_built else {}),
    }
    return {**NOTHING, **early, **_only(change, "bundle")} if any(early.values()) else None


def _only(change: Change, *keys: str) -> dict[str, Any]:
    return {key: change[key] for key in keys if key in change}
