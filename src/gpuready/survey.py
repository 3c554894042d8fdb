"""Probe every host at once, changing nothing: with pyinfra where it gets there, and else with Ansible."""

from __future__ import annotations

import math
import threading
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog, report
from ansible_collections.gpuready.stack.plugins.plugin_utils.doctor.diagnosis import diagnose
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError
from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import REFUSE
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import with_gpu_names

from .events import Event, Kind
from .inventory.hosts import Host
from .launching import stop_if_set
from .pyinfra.connector import UnreachableError, Visit, get_fact
from .pyinfra.facts import Examination, Probe

if TYPE_CHECKING:
    from .fleet import Fleet

# A waiting host costs a thread and an ssh, where Ansible's forks each cost a Python.
AT_ONCE = 64
TASK = "Probe"


@dataclass(frozen=True)
class Reading:
    """`facts` and `diagnosis` are there if they were asked for and there is no `failure`."""

    host: Host
    via: str
    facts: dict[str, Any] = field(default_factory=dict)
    diagnosis: dict[str, Any] = field(default_factory=dict)
    failure: dict[str, Any] = field(default_factory=dict)


def failure(error: Exception) -> dict[str, Any]:
    """As the result of a task that failed. A fault in judging one odd host must not cost the others."""
    message = str(error) if isinstance(error, GpureadyError) else f"gpuready could not judge this host: {error!r}"
    kind = {"unreachable": True} if isinstance(error, UnreachableError) else {"error": type(error).__name__}
    return {"failed": True, "msg": message, **kind}


def tables_of(host: Host) -> catalog.Catalog:
    return catalog.load(str(host.variables.get("gpuready_catalog") or "").strip())


@dataclass(frozen=True)
class Survey:
    fleet: Fleet
    settings: Mapping[str, Any]
    timeout: float
    with_facts: bool
    with_diagnosis: bool

    def of(self, hosts: Iterable[Host]) -> Generator[Reading, None, None]:
        """In the order in which they come."""
        left: list[Host] = []
        for host, answered in self._probed(hosts):
            if reading := answered and self._reading(host, answered):
                kind = Kind.UNREACHABLE if "unreachable" in reading.failure else Kind.FAILED
                detail = reading.failure.get("msg", "")
                self.fleet.on_event(Event(host.name, kind if reading.failure else Kind.OK, TASK, detail))
                yield reading
            else:
                left.append(host)
        if left:
            yield from self._by_ansible(left)

    def _probed(self, hosts: Iterable[Host]) -> Iterator[tuple[Host, Future[Any] | None]]:
        done: SimpleQueue[tuple[Host, Future[Any]]] = SimpleQueue()
        fact = Examination if self.with_diagnosis else Probe
        # Packed once, here, and not by every thread that finds it not yet cached.
        fact().command()
        stop, waiting = threading.Event(), 0
        pool = ThreadPoolExecutor(self.fleet.forks or AT_ONCE)

        def start(host: Host, visit: Visit) -> None:
            pool.submit(get_fact, host.name, visit, fact).add_done_callback(lambda future: done.put((host, future)))
            self.fleet.on_event(Event(host.name, Kind.STARTED, TASK))

        def stopped() -> bool:
            return stop.is_set() or bool(self.fleet.cancel and self.fleet.cancel.is_set())

        try:
            for host in hosts:
                if host.route:
                    start(host, Visit(host.route, self.timeout, stopped))
                    waiting += 1
                else:
                    yield host, None
                while not done.empty():
                    waiting -= 1
                    yield done.get()
            for _ in range(waiting):
                yield done.get()
                stop_if_set(self.fleet.cancel)
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _reading(self, host: Host, answered: Future[Any]) -> Reading | None:
        try:
            if not (found := answered.result()):
                return None
            tables = tables_of(host)
            facts = with_gpu_names(tables, found["facts"] if self.with_diagnosis else found)
            if not self.with_diagnosis:
                return Reading(host, "pyinfra", facts)
            diagnosis = {"changed": False, **diagnose(tables, **found), "failed": False}
            if diagnosis["verdict"] == REFUSE:
                diagnosis.update(failed=True, msg=report.refusal(diagnosis, report.BROKEN))
            return Reading(host, "pyinfra", facts, diagnosis)
        except Exception as error:
            return Reading(host, "pyinfra", failure=failure(error))

    def _by_ansible(self, hosts: list[Host]) -> Iterator[Reading]:
        def results(playbook: str, names: list[str]) -> dict[str, Mapping[str, Any]]:
            if not names:
                return {}
            job = self.fleet.only(names).job(playbook, **self.settings)
            limited = {"ANSIBLE_TASK_TIMEOUT": str(math.ceil(self.timeout))}
            try:
                found = self.fleet.last_results(replace(job, environment=limited))
            except GpureadyError as error:
                stop_if_set(self.fleet.cancel)
                return dict.fromkeys(names, failure(error))
            gone = failure(UnreachableError("The host has left the inventory."))
            return {name: found.get(name, gone) for name in names}

        probed = results("facts", [host.name for host in hosts if self.with_facts])
        failed = {name: each for name, each in probed.items() if each["failed"]}
        examined = results("doctor", [host.name for host in hosts if self.with_diagnosis and host.name not in failed])
        failed |= {name: each for name, each in examined.items() if "verdict" not in each}
        for host in hosts:
            if host.name in failed:
                yield Reading(host, "ansible", failure=dict(failed[host.name]))
            else:
                facts = probed[host.name]["ansible_facts"]["gpuready"] if probed else {}
                yield Reading(host, "ansible", facts, dict(examined.get(host.name, {})))
