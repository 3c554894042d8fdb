"""Whether a node has room for a build, and for how many jobs."""

from __future__ import annotations

from collections.abc import Mapping

from ..findings import Notes
from ..settings import Settings
from .recipe import Needs


def jobs(needs: Needs, room: Mapping[str, int], wanted: int | None) -> int:
    return wanted or max(1, min(room["processors"], room["memory_mb"] // needs.memory_per_job_mb))


def check(notes: Notes, name: str, needs: Needs, room: Mapping[str, int], settings: Settings) -> None:
    directory, wanted = settings.build_directory, settings.build_jobs
    elsewhere = "or have a larger node in the group gpuready_builders build it"
    disk, memory, per_job = (each / 1024 for each in (room["disk_mb"], room["memory_mb"], needs.memory_per_job_mb))
    if disk < needs.disk_gb:
        message = f"building {name} takes about {needs.disk_gb} GB in {directory}, which has {disk:.1f} GB free"
        notes.refuse("build-disk", name, message, f"Make room, set gpuready_build_directory, {elsewhere}.")
    if memory < per_job:
        message = f"building {name} takes about {per_job:.1f} GB of memory, and {memory:.1f} GB is available"
        notes.refuse("build-memory", name, message, f"Free some memory, {elsewhere}.")
    elif wanted and memory < wanted * per_job:
        message = (
            f"{wanted} jobs of {name} may take {wanted * per_job:.1f} GB of memory, and {memory:.1f} GB is available"
        )
        notes.warn("build-memory", name, message, "Lower gpuready_build_jobs, or set it to auto.")
