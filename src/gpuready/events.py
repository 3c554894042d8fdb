"""What a `Fleet` tells while it works."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Kind(StrEnum):
    STARTED = "started"
    PROGRESS = "progress"
    SKIPPED = "skipped"
    OK = "ok"
    CHANGED = "changed"
    FAILED = "failed"
    UNREACHABLE = "unreachable"


@dataclass(frozen=True)
class Event:
    """A task has started on a host, has news, or has ended."""

    host: str
    kind: Kind
    task: str
    detail: str = ""  # the news, or why it failed
    action: str = ""  # the task's module
    result: Mapping[str, Any] = field(default_factory=dict, repr=False)  # what that returned

    @property
    def is_failure(self) -> bool:
        return self.kind in (Kind.FAILED, Kind.UNREACHABLE)


KINDS = {
    "runner_on_start": Kind.STARTED,
    "runner_on_skipped": Kind.SKIPPED,
    "runner_on_ok": Kind.OK,
    "runner_on_failed": Kind.FAILED,
    "runner_on_unreachable": Kind.UNREACHABLE,
}


# What a source build prints while it runs.
BUILDING = re.compile(r"^building: \[(\S+)\] (.*?)\r?$", re.MULTILINE)


def of_runner(event: Mapping[str, Any]) -> Event | None:
    """One of ansible-runner's, if it is about a task on a host."""
    if event["event"] not in KINDS:
        news = BUILDING.search(event.get("stdout") or "")
        return Event(news[1], Kind.PROGRESS, "Build", news[2]) if news else None
    task, kind = event["event_data"], KINDS[event["event"]]
    result = {key: value for key, value in (task.get("res") or {}).items() if key[0] != "_" and key != "exception"}
    if kind == Kind.OK or task.get("ignore_errors"):
        kind = Kind.CHANGED if result.get("changed") else Kind.OK
    has_failed = kind in (Kind.FAILED, Kind.UNREACHABLE)
    detail = str(result.get("msg", "")) if has_failed else ""
    action = task.get("resolved_action") or task["task_action"]
    return Event(task["host"], kind, task["task"], detail, action, {**result, "failed": has_failed})
