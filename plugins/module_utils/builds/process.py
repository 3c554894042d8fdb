"""Keep a build running apart from the connection that started it. A node runs one at a time."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .. import removal
from ..probe.machine import Machine
from . import logs, store
from .user import User
from .work import Work

FINISHED, FAILED, RUNNING = "finished", "failed", "running"
# Held by the build that runs, and it names that build. The kernel lets go of it however the build ends.
LOCK = f"{store.HOME}/lock"


@contextmanager
def _lock() -> Iterator[int | None]:
    """None if a build has it."""
    os.makedirs(store.HOME, exist_ok=True)
    descriptor = os.open(LOCK, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        held = None
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held = descriptor
        yield held
    finally:
        os.close(descriptor)


def forget_failure(build: str) -> None:
    if "error" in store.read(Machine(), build, store.PROGRESS):
        os.remove(f"{store.folder(build)}/{store.PROGRESS}")


def advance(order: dict[str, Any]) -> str:
    """Start the build unless it has ended, or one is running. One that was interrupted goes on."""
    machine, build = Machine(), order["build"]
    with _lock() as lock:
        if store.has_result(machine, build):
            return FINISHED
        if "error" in store.read(machine, build, store.PROGRESS):
            return FAILED
        if lock is not None:
            os.ftruncate(lock, 0)
            os.write(lock, build.encode())
            work = Work(order)
            work.prepare()
            _detach(work, lock)
    return RUNNING


def progress(build: str) -> str:
    machine = Machine()
    state, running = store.read(machine, build, store.PROGRESS), machine.line(LOCK)
    if running != build or not state:
        return f"waiting for the build {running} to end"
    minutes, seconds = divmod(int(time.time() - state["started"]), 60)
    count = logs.count(logs.tail(f"{store.folder(build)}/{store.LOG}", state["offset"]))
    return f"{minutes}:{seconds:02} {state['step']}" + (f" [{count}]" if count else "")


def failure(build: str) -> str:
    state, log = store.read(Machine(), build, store.PROGRESS), f"{store.folder(build)}/{store.LOG}"
    cause = logs.cause(logs.tail(log, state["offset"]))
    return f"The build failed at {state['step']}: {state['error']}.\nIts log is {log} on the node.\n{cause}".strip()


def abandon_all() -> None:
    """Stop the build that runs, and delete what the user has."""
    machine, user = Machine(), User()
    while True:
        with _lock() as lock:
            user.end_processes()
            if lock is not None:
                found = (store.read(machine, build).get("workshop") for build in store.names(machine))
                removal.delete(filter(None, found))
                return
        time.sleep(0.2)


def _detach(work: Work, lock: int) -> None:
    """As a daemon that has nothing of its caller's open but the lock."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.chdir("/")
            nowhere = os.open(os.devnull, os.O_RDWR)
            for standard in range(3):
                os.dup2(nowhere, standard)
            for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, lock}:
                with suppress(OSError):
                    os.close(descriptor)
            work.run()
    finally:
        os._exit(0)
