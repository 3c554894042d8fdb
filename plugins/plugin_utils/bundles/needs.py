"""What a role's change takes from a source, and where a node has that when it comes from a bundle instead."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils import environments, layout

HOME = f"{layout.CACHE}/bundle"
Job = dict[str, Any]


def conda_files(job: Job) -> dict[str, Job]:
    """By their paths in the node's cache, where conda_prefix looks before it downloads."""
    return {f"{layout.DOWNLOADS}/{each['file']}": each for each in (job["installer"], *job["packages"])}


def downloads(change: Mapping[str, Any]) -> dict[str, Job]:
    """The single files, each with its `url` and `sha256`."""
    found = (_new_driver(change).get("runfile"), change.get("binary"))
    return {f"{HOME}/{each['sha256']}": each for each in found if each and each.get("url")}


def package_jobs(change: Mapping[str, Any]) -> list[Job]:
    """Those for apt or dnf, in the order in which they run."""
    jobs = (change.get("packages"), change.get("piece", {}).get("job"), _new_driver(change).get("packages"))
    return [job for job in jobs if job]


def index(kit_name: str, environment: str) -> str:
    """A package index with that environment's wheels alone."""
    return f"{HOME}/{kit_name}/wheels/{environment.rpartition('/')[2]}"


def project(index: str, name: str) -> str:
    return f"{index}/{environments.canonical(name)}"


def pool(kit_name: str) -> str:
    return f"{HOME}/{kit_name}/packages"


def _new_driver(change: Mapping[str, Any]) -> Mapping[str, Any]:
    return change.get("switch", {}).get("new") or {}
