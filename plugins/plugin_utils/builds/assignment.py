"""Of the hosts that lack the same build, which one makes it, and for which GPUs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..versions import order
from .cache import Cache
from .job import Job


@dataclass(frozen=True)
class Assignment:
    capabilities: list[str]  # those of the build that the node gets
    builds: bool = False
    shares: bool = False
    builder: str = ""  # the other host that builds it in this run
    is_at_hand: bool = False  # the node has the result already


def assign(jobs: Mapping[str, Job], cache: Cache) -> dict[str, Assignment]:
    """`jobs` have one key, and are by host."""
    supplied = {host: found for host, job in jobs.items() if (found := _without_building(job, cache))}
    lacking = [host for host in jobs if host not in supplied]
    builders = [host for host in jobs if host in cache.builders]
    if not builders:
        return supplied | {host: _building(jobs[host], jobs[host].capabilities, shares=False) for host in lacking}
    if not lacking:
        # A builder's result is also for the nodes of later runs.
        unshared = [host for host in builders if not cache.find(jobs[host], jobs[host].capabilities)]
        return supplied | {host: _building(jobs[host], jobs[host].capabilities, shares=True) for host in unshared[:1]}
    union = sorted({each for job in jobs.values() for each in job.capabilities}, key=order)
    builder = max(builders, key=lambda host: bool(jobs[host].begun(union)))
    chosen = _building(jobs[builder], union, shares=True)
    return supplied | dict.fromkeys(lacking, Assignment(chosen.capabilities, builder=builder)) | {builder: chosen}


def _without_building(job: Job, cache: Cache) -> Assignment | None:
    if finished := job.begun(job.capabilities, must_be_finished=True):
        return Assignment(list(finished["capabilities"]), is_at_hand=True)
    entry = cache.find(job, job.capabilities)
    return Assignment(entry.capabilities) if entry else None


def _building(job: Job, capabilities: list[str], shares: bool) -> Assignment:
    """A build that has begun for more GPUs than these is picked up, and not thrown away."""
    begun = job.begun(capabilities) or {"capabilities": capabilities, "has_result": False}
    is_finished = begun["has_result"]
    return Assignment(list(begun["capabilities"]), builds=not is_finished, shares=shares, is_at_hand=is_finished)
