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
    return {"driver": _driver(changes.get("driver", {})), "others": [each for each in others if each != NOTHING]}


def _driver(change: Change) -> Change | None:
    if not change.get("switch", {}).get("new"):
        return None
    early = {
        key: change[key] for key in ("homes", "uploads", "packages", "key", "sign_tool", "switch") if key in change
    }
    # Its other files are what tells the next plan that the modules have to be reloaded.
    return {**NOTHING, **early, "files": [file for file in change["files"] if file["path"] == layout.SIGN_TOOL]}


def _beside(change: Change, managed: Mapping[str, Any], can_build: bool) -> Change:
    is_built = can_build and "build" in change and change["environment"] not in managed["environments"]
    return {
        **NOTHING,
        "conda": [job for job in change["conda"] if job["path"] not in managed["prefixes"]],
        "wheels": [job for job in change["wheels"] if job["path"] not in managed["environments"]],
        **{key: change[key] for key in ("packages", "build") if is_built and key in change},
    }
