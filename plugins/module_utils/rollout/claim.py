"""A rollout's claim on a node, and how far the node has come.

It is kept on the node, the one place that every controller sees. Each step is checked against it, so a controller that
has been replaced stops at its next step, and the one that replaces it goes on from the last step that was completed.
"""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Dict

from .. import layout, records
from ..commands import StepError
from ..probe.machine import Machine
from . import states
from .states import CHANGING, DRAINING, OUT, RETURNING, SKIPPED, STAGED, STAGING, TURN, UNDOING

RECORD = f"{layout.STATE}/rollout.json"
LOCK = "/run/gpuready-driver.lock"
MOST_REPLACED = 20
Record = Dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One run of a rollout. To resume is to start a run that replaces the earlier ones."""

    id: str
    controller: str = ""
    replaces: Sequence[str] = ()

    def owns(self, record: Record) -> bool:
        return record.get("rollout") in (self.id, *self.replaces)


def look(record: Record, run: Run) -> Record:
    """Refuses a node that is not free for this run."""
    if run.id in record.get("replaced", ()):
        raise StepError(f"Rollout {record['rollout']} has taken this node over.")
    if record.get("state") in (*states.WAITING, *TURN) and not run.owns(record):
        raise StepError(
            f"Rollout {record['rollout']}, from {record['controller']}, is working on this node ({record['state']}). "
            f"Wait for it, resume it, or start a rollout with gpuready_take_over={record['rollout']}."
        )
    return record


def is_out(record: Record) -> bool:
    """Whether a rollout may have taken the node out of service, and none has returned it."""
    return bool(record.get("is_touched")) or record.get("state") in (*TURN, OUT)


def claim(record: Record, run: Run, node: dict[str, Any]) -> Record:
    """A node that was left halfway keeps its way back, since its present state is nothing to return to."""
    look(record, run)
    way_back = {"before": record["before"]} if is_out(record) else {}
    fresh = {"state": STAGING, "detail": "", "is_canary": False, "is_touched": is_out(record)}
    return _signed({**record, **node, **way_back, **fresh}, run)


def begin(record: Record, run: Run, is_canary: bool) -> Record:
    """A change that broke off is drained for again, as someone may have returned the node since."""
    record = _adopted(record, run)
    if record["state"] == STAGED:
        return {**record, "state": DRAINING, "then": CHANGING, "is_canary": is_canary}
    if record["state"] in (CHANGING, UNDOING):
        return {**record, "state": DRAINING, "then": record["state"]}
    return record


def recall(record: Record, run: Run, why: str) -> Record:
    """End a turn without a change, unless that has started."""
    record = begin(record, run, is_canary=False)
    return failed(record, run, why) if record["state"] == DRAINING and not record["is_touched"] else record


def passed(record: Record, run: Run) -> Record:
    then = hold(record, run).get("then")
    after: dict[str, Record] = {
        STAGING: {"state": STAGED},
        DRAINING: {"state": then, "is_touched": True},
        CHANGING: {"state": RETURNING, "then": states.DONE},
        UNDOING: {"state": RETURNING, "then": states.ROLLED_BACK},
        RETURNING: {"state": then, "is_touched": False},
    }
    return {**record, **after[record["state"]]}


def failed(record: Record, run: Run, why: str) -> Record:

    is_touched = hold(record, run)["is_touched"]
    after: dict[str, Record] = {
        STAGING: {"state": states.FAILED},
        DRAINING: {"state": OUT} if is_touched else {"state": RETURNING, "then": SKIPPED},
        CHANGING: {"state": UNDOING},
        UNDOING: {"state": OUT},
        RETURNING: {"state": OUT},
    }
    detail = "\nThen: ".join(filter(None, (record["detail"], why)))
    return {**record, **after[record["state"]], "detail": detail}


def release(record: Record, run: Run) -> Record:
    """Give up a node whose turn has not come."""
    if not run.owns(record) or record["state"] not in (STAGING, STAGED):
        return record
    return {**_adopted(record, run), "state": SKIPPED, "detail": "The rollout ended before its turn."}


def hold(record: Record, run: Run) -> Record:
    """Refuses unless the node is still this very run's."""
    if look(record, run).get("rollout") != run.id:
        raise StepError(f"Rollout {run.id} has no claim on this node.")
    return record


def _adopted(record: Record, run: Run) -> Record:
    return hold(_signed(record, run) if run.owns(look(record, run)) else record, run)


def _signed(record: Record, run: Run) -> Record:
    replaced = list(dict.fromkeys([*record.get("replaced", ()), *run.replaces]))[-MOST_REPLACED:]
    return {**record, "rollout": run.id, "controller": run.controller, "replaced": replaced}


def read() -> Record:
    return records.read(Machine(), RECORD)


@contextmanager
def locked(seconds: float) -> Iterator[None]:
    """A switch outlives its controller, and whoever comes next waits here for it to end."""
    deadline = time.monotonic() + seconds
    with open(LOCK, "a", encoding="utf-8", opener=_for_root_alone) as lock:
        while not _has_locked(lock.fileno()):
            if time.monotonic() > deadline:
                raise StepError(f"Another run is still working on the driver, after a wait of {seconds:.0f} s.")
            time.sleep(0.5)
        yield


@contextmanager
def exclusive(rollout: str | None, seconds: float = 3600) -> Iterator[None]:
    """For work on the driver: by the rollout that has claimed the node, or by anyone if none has."""
    with locked(seconds):
        (hold if rollout else look)(read(), Run(rollout or ""))
        yield


def _for_root_alone(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _has_locked(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
