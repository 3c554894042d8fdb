"""The course of a rollout, from its journal to its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout import schedule

from ..fleet import Fleet
from ..launching import Launcher
from . import journal as journals
from .engine import Engine
from .phases import Phases
from .results import PLANNED, Rollout
from .workers import Worker


def rollout(
    fleet: Fleet,
    check: bool,
    resume: bool,
    abort: bool,
    path: Path,
    workers: Sequence[str | Launcher],
    settings: Mapping[str, Any],
) -> Rollout:
    if abort and (check or resume):
        raise InputError("A rollout is either aborted, or resumed or checked.")
    nodes = list(fleet.hosts((), **settings))
    launchers = [Worker(each) if isinstance(each, str) else each for each in workers]
    kept = nullcontext(journals.rehearsal(path, resume)) if check else journals.opened(path, resume or abort)
    with kept as opened, closing(Phases(fleet, launchers, settings)) as phases:
        return run(Engine(fleet, phases, opened), nodes, check, abort)


def run(engine: Engine, nodes: Sequence[str], check: bool = False, abort: bool = False) -> Rollout:
    journal, waves = engine.journal, []
    try:
        if not check:
            engine.resume_turns(is_recalled=abort)
        if abort:
            result, detail = schedule.HALTED, "The rollout was aborted."
        elif detail := engine.gate(nodes):
            result = schedule.REFUSED
        else:
            assert engine.schedule
            waves = engine.schedule.waves()
            result, detail = (PLANNED, "Nothing was changed.") if check else engine.roll()
        if not check:
            engine.wind_up()
    except BaseException as error:
        journal.end(journals.INTERRUPTED, str(error))
        raise
    journal.end(result, detail)
    return Rollout(
        id=journal.run.id,
        result=result,
        detail=detail,
        waves=[[{"node": each.node, "canary": each.canary} for each in wave] for wave in waves],
        hosts={node: _host(known) for node, known in sorted(journal.nodes.items())},
    )


def _host(known: Mapping[str, Any]) -> dict[str, Any]:
    return {**asdict(schedule.Member.of(known)), "error": known.get("error"), "worker": known.get("worker")}
