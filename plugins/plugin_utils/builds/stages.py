"""The stages that get one node its build. roles/common/tasks/build.yml takes a play's hosts through them in step."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils.builds import process, store
from ..errors import GpureadyError
from ..findings import REFUSE, Notes
from ..gate import waived
from ..settings import Settings
from . import dependencies, order, room
from .assignment import Assignment
from .cache import Cache, Entry
from .job import Job

SECONDS_PER_REPORT = 20


@dataclass(frozen=True)
class Link:
    """The way to the node."""

    host: str
    call: Callable[..., dict[str, Any]]  # runs one of this collection's modules
    upload: Callable[[str], str]
    fetch: Callable[[str, str], None]
    say: Callable[[str], None]
    proxy: str | None


class Stages:
    def __init__(self, job: Job, assignment: Assignment, settings: Settings, cache: Cache, link: Link) -> None:
        self.job, self.assignment, self.settings, self.cache, self.link = job, assignment, settings, cache, link
        self.build, self.memo = job.build_for(assignment.capabilities), cache.memo

    def assign(self) -> dict[str, Any]:
        job = self.job
        found = {"changed": False, "assignment": asdict(self.assignment), "folder": store.folder(self.build)}
        if not self.assignment.builds:
            return found
        if not job.begun(self.assignment.capabilities):
            self._require_room()
        has_python = job.inputs["python"]
        return {
            **found,
            "archive": self.settings.details_of(job.name).archive,
            "wheels": [dependencies.for_building(job, order.tools(job), self.settings, self.memo)]
            if has_python
            else [],
        }

    def start(self) -> dict[str, Any]:
        done = self._advance(self._order(), retry=True)
        return {"changed": done["changed"], "log": f"{store.folder(self.build)}/{store.LOG}"}

    def follow(self) -> dict[str, Any]:
        given = self._order()
        while (done := self._advance(given, wait=SECONDS_PER_REPORT))["state"] == process.RUNNING:
            self.link.say(f"{self.job.name} {done['detail']}")
        if done["state"] == process.FAILED:
            raise GpureadyError(done["detail"])
        return {"changed": True}

    def share(self) -> dict[str, Any]:
        job, result = self.job, self.link.call("build_result", build=self.build)["result"]
        made = (self.assignment.capabilities, self.link.host, str(result["file"]), str(result["sha256"]))
        entry = Entry(job.key, job.revision, dict(job.inputs), *made)
        self.cache.add(job, entry, lambda path: self.link.fetch(f"{store.folder(self.build)}/{entry.file}", path))
        return {"changed": True, "path": str(self.cache.path(job, entry))}

    def install(self) -> dict[str, Any]:
        job, build, delivery = self.job, self.build, None
        if not (self.assignment.builds or self.assignment.is_at_hand):
            entry = self._cached()
            build, path = job.build_for(entry.capabilities), self.link.upload(str(self.cache.path(job, entry)))
            delivery = {
                "path": path,
                "file": entry.file,
                "sha256": entry.sha256,
                "record": job.record(entry.capabilities),
            }
        result = self.link.call("build_result", build=build, delivery=delivery, environment=job.environment)["result"]
        wheels = [dependencies.for_users(job, build, result, self.settings, self.memo)] if job.inputs["python"] else []
        return {"changed": True, "wheels": wheels}

    def _cached(self) -> Entry:
        if entry := self.cache.find(self.job, self.assignment.capabilities):
            return entry
        if builder := self.assignment.builder:
            raise GpureadyError(
                f"{builder} was to build {self.job.name} for this node too, and has not. See its error."
            )
        raise GpureadyError(f"{self.build} has gone from {self.cache.folder}. Run again.")

    def _room(self) -> Mapping[str, int]:
        return dict(self.link.call("build_room_info", directory=self.settings.build_directory)["room"])

    def _require_room(self) -> None:
        """Again, as the plan may have counted on a builder, and the roles before this one have taken some."""
        notes = Notes()
        room.check(notes, self.job.name, self.job.recipe.needs(), self._room(), self.settings)
        for finding in notes:
            if waived(finding, self.settings.request.waivers).severity == REFUSE:
                raise GpureadyError(f"{finding.rule}: {finding.message}. {finding.remedy}")

    def _order(self) -> str:
        return json.dumps(order.order(self.job, self.assignment.capabilities, self._room(), self.settings))

    def _advance(self, given: str, **arguments: Any) -> dict[str, Any]:
        return self.link.call("build_process", order=given, proxy=self.link.proxy, **arguments)
