"""Run the phases of playbooks/rollout_phase.yml on groups of nodes, many at once, and hear from all in one thread."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError

from ..events import Event
from ..fleet import Fleet
from ..launching import Launcher

GATE, STAGE, TURN, RELEASE = "gate", "stage", "turn", "release"


@dataclass(eq=False)
class Phase:
    """One run of Ansible."""

    name: str
    nodes: set[str]  # that it has yet to finish
    worker: int
    error: str = ""  # why Ansible did not get to its end
    failures: dict[str, Event] = field(default_factory=dict)  # by node, of a task that no other has followed


class Phases:
    def __init__(self, fleet: Fleet, workers: Sequence[Launcher], settings: Mapping[str, Any]) -> None:
        self._stop = threading.Event()
        self._fleet, self._settings = replace(fleet, cancel=self._stop), settings
        self._workers = workers or [fleet.launch]
        self._next_worker = cycle(range(len(self._workers)))
        self._shards: dict[str, int] = {}
        self._news: queue.SimpleQueue[tuple[Phase, Event | None]] = queue.SimpleQueue()
        self.running: dict[Phase, threading.Thread] = {}

    def worker_of(self, node: str) -> int:
        """A node stays with one worker, which has its SSH connection."""
        if node not in self._shards:
            self._shards[node] = next(self._next_worker)
        return self._shards[node]

    def start(self, name: str, nodes: Sequence[str], variables: Mapping[str, Any]) -> None:
        for worker in sorted(set(map(self.worker_of, nodes))):
            shard = [node for node in nodes if self.worker_of(node) == worker]
            phase = Phase(name, set(shard), worker)
            self.running[phase] = threading.Thread(target=self._run, args=(phase, shard, variables), daemon=True)
            self.running[phase].start()

    def news(self, seconds: float) -> Iterator[tuple[Phase, Event | None]]:
        """All that has come, after a wait for the first. A phase's last is None."""
        try:
            while True:
                phase, event = self._news.get(timeout=seconds)
                if event is None:
                    self.running.pop(phase).join()
                yield phase, event
                seconds = 0
        except queue.Empty:
            return

    def close(self) -> None:
        self._stop.set()
        for thread in self.running.values():
            thread.join()

    def _run(self, phase: Phase, nodes: list[str], variables: Mapping[str, Any]) -> None:
        try:
            fleet = replace(
                self._fleet.only(nodes),
                launch=self._workers[phase.worker],
                on_event=lambda event: self._news.put((phase, event)),
                # A node that has been admitted must not wait for another.
                forks=len(nodes) if phase.name == TURN else self._fleet.forks,
            )
            own = {"_gpuready_phase": phase.name, "_gpuready_is_alone": len(nodes) == 1}
            fleet.last_results(fleet.job("rollout_phase", {**variables, **own}, **self._settings))
        except (GpureadyError, OSError) as error:
            phase.error = str(error)
        finally:
            self._news.put((phase, None))
