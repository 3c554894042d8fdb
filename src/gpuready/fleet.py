"""The Python API: the hosts of an Ansible inventory, and what can be done with them."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.outcome import Outcome

from . import events, launching
from .access import Access
from .events import Event, Kind
from .inventory.hosts import Host, reading
from .launching import Job, Launcher
from .results import Bundle, Diagnosis, Plan, Result, Results, Run, Status
from .rollout import journal as journals
from .rollout.results import Rollout

if TYPE_CHECKING:
    from .survey import Reading

# Ansible's exit statuses for: done, some host failed, some host unreachable.
HOSTS_RAN = (0, 2, 4)
TIMEOUT = 120  # seconds for a host to answer the probe
Source = str | os.PathLike[str]


@dataclass(frozen=True)
class Fleet:
    """It holds no state, so any number of threads may use it, each on hosts of its own.

    Further keyword arguments of the methods are gpuready_ variables, without that prefix.
    A host that fails is a result that says so; what stops the whole run is a `GpureadyError`.
    """

    inventory: Source | Sequence[Source]
    limit: str | tuple[str, ...] | None = None  # a pattern, or the hosts' names
    extra_vars: Sequence[str] | Mapping[str, Any] = field(default=(), repr=False)
    _: KW_ONLY
    access: Access = field(default_factory=Access)
    forks: int | None = None
    on_event: Callable[[Event], None] = lambda event: None  # called in the thread that called the method
    cancel: threading.Event | None = None  # once it is set, runs stop with an error
    launch: Launcher = launching.launch

    def only(self, hosts: Iterable[str]) -> Self:
        """The same, with these hosts in place of its limit."""
        return replace(self, limit=tuple(hosts))

    def hosts(self, variables: Sequence[str] = ("*",), **settings: Any) -> dict[str, Host]:
        """With their groups, and the variables whose names match. No host is contacted."""
        with reading(self.job("", **settings), variables) as hosts:
            return {host.name: host for host in hosts}

    def plan(self, purpose: str = "provision", **settings: Any) -> Results[Plan]:
        """What `apply` would do. Package sources are asked where something is to be installed."""
        results = self.last_results(self.job("plan", {"_gpuready_purpose": purpose}, **settings))
        return Results({host: Plan(result) for host, result in results.items()})

    def apply(self, check: bool = False, **settings: Any) -> Results[Run]:
        return self.play("provision", check=check, **settings)

    def verify(self, **settings: Any) -> Results[Run]:
        return self.play("verify", **settings)

    def rollout(
        self,
        check: bool = False,
        resume: bool = False,
        abort: bool = False,
        journal: Source = journals.DEFAULT,
        workers: Sequence[str | Launcher] = (),
        **settings: Any,
    ) -> Rollout:
        """Like `apply`, but in waves, each node drained for its turn. See docs/rollout.md."""
        from .rollout.course import rollout

        return rollout(self, check, resume, abort, Path(journal), workers, settings)

    def rollback(self, check: bool = False, **settings: Any) -> Results[Run]:
        return self.play("rollback", check=check, **settings)

    def remove(self, check: bool = False, **settings: Any) -> Results[Run]:
        return self.play("remove", check=check, **settings)

    def status(self, doctor: bool = False, timeout: float = TIMEOUT, **settings: Any) -> Results[Status]:
        """What each host has, and how that differs from its plan. With `doctor`, also why its GPUs fail."""
        with self._survey(settings, timeout, with_facts=True, with_diagnosis=doctor) as readings:
            from .assessing import Assessor

            assess = Assessor()
            return Results(sorted((each.host.name, assess(each)) for each in readings))

    def facts(self, timeout: float = TIMEOUT, **settings: Any) -> Results[Result]:
        with self._survey(settings, timeout, with_facts=True, with_diagnosis=False) as readings:
            return Results(sorted((each.host.name, Result(each.failure or each.facts)) for each in readings))

    def doctor(self, timeout: float = TIMEOUT, **settings: Any) -> Results[Diagnosis]:
        with self._survey(settings, timeout, with_facts=False, with_diagnosis=True) as readings:
            return Results(sorted((each.host.name, Diagnosis(each.failure or each.diagnosis)) for each in readings))

    def bundle(self, output: Source, **settings: Any) -> Bundle:
        """Write one file with all that the lock file needs for these hosts."""
        from . import bundling

        return bundling.bundle(self, output, **settings)

    def play(
        self, playbook: str, variables: Mapping[str, Any] | None = None, check: bool = False, **settings: Any
    ) -> Results[Run]:
        """Run any of the collection's playbooks. `variables` go by their full names."""
        outcomes: dict[str, Outcome] = {}

        def record(event: Event) -> None:
            outcome = outcomes.setdefault(event.host, Outcome())
            outcome.add(event.action, event.result)
            if event.is_failure:
                outcome.fail(event.task, event.result)

        for host in self._run(replace(self.job(playbook, variables, **settings), check=check), record):
            outcomes[host].error = None
        return Results({host: Run(outcomes[host]) for host in sorted(outcomes)})

    def job(self, playbook: str, variables: Mapping[str, Any] | None = None, **settings: Any) -> Job:
        sources = [self.inventory] if isinstance(self.inventory, str | os.PathLike) else self.inventory
        words, values = ((), self.extra_vars) if isinstance(self.extra_vars, Mapping) else (self.extra_vars, {})
        named = {f"gpuready_{name}": _literal(value) for name, value in settings.items() if value not in (None, "")}
        return Job(
            playbook,
            [os.fspath(each) for each in sources],
            self.limit if self.limit is None or isinstance(self.limit, str) else _names(self.limit),
            [words] if isinstance(words, str) else words,
            {**values, **(variables or {}), **named},
            self.access,
            self.forks,
            cancel=self.cancel,
        )

    def last_results(self, job: Job) -> dict[str, Mapping[str, Any]]:
        """What each host's last task returned."""
        results: dict[str, Mapping[str, Any]] = {}
        self._run(job, lambda event: results.update({event.host: event.result}))
        return dict(sorted(results.items()))

    @contextmanager
    def _survey(
        self, settings: Mapping[str, Any], timeout: float, with_facts: bool, with_diagnosis: bool
    ) -> Iterator[Iterator[Reading]]:
        with reading(self.job("", **settings), ["gpuready_*"], with_routes=True) as hosts:
            # Imported only now, while Ansible starts in the other process.
            from .survey import Survey

            with closing(Survey(self, settings, timeout, with_facts, with_diagnosis).of(hosts)) as readings:
                yield readings

    def _run(self, job: Job, record: Callable[[Event], None]) -> set[str]:
        """Records each task that ran. Returns the hosts whose failures the playbook made good."""
        hosts: set[str] = set()
        rescued: set[str] = set()
        said: list[str] = []

        def handle(raw: dict[str, Any]) -> None:
            if event := events.of_runner(raw):
                if event.kind not in (Kind.STARTED, Kind.PROGRESS, Kind.SKIPPED):
                    hosts.add(event.host)
                    record(event)
                self.on_event(event)
            elif raw["event"] == "playbook_on_stats":
                totals = raw["event_data"]
                rescued.update(totals["rescued"].keys() - totals["failures"].keys() - totals["dark"].keys())
            elif raw["event"] in ("verbose", "error", "warning") and raw.get("stdout"):
                said.append(raw["stdout"])

        status = self.launch(job, handle)
        if status:
            launching.stop_if_set(self.cancel)
        if not hosts:
            raise InputError("\n".join(["Ansible ran on no host.", *said]))
        if status not in HOSTS_RAN:
            raise GpureadyError("\n".join(["Ansible stopped before the end.", *said]))
        return rescued & hosts


def _names(hosts: Iterable[str]) -> tuple[str, ...]:
    """Ansible takes no name, or only such as it reads as exclusions, for the whole inventory."""
    names = tuple(hosts)
    if not names or any(name.strip()[:1] in ("", "!", "&") for name in names):
        raise InputError(f"{list(names)} is not a list of hosts.")
    return names


def _literal(value: Any) -> Any:
    """Ansible would take it for a template."""
    return {"__ansible_unsafe": value} if isinstance(value, str) and "{" in value else value
