"""What `gpuready status` prints. Like hosts share a line."""

from __future__ import annotations

from collections.abc import Sequence

from ansible_collections.gpuready.stack.plugins.plugin_utils.report import TITLES, grouped, table

from ..results import Health
from .snapshot import Snapshot
from .summary import LEVELS, Problem

MOST_NAMED = 3
LAYERS = ("driver", "cuda", "cudnn", "nccl")


def text(snapshot: Snapshot) -> str:
    alike: dict[tuple[str, ...], list[str]] = {}
    affected: dict[Problem, list[str]] = {}
    for host in sorted(snapshot.summaries, key=lambda host: list(Health).index(host.health)):
        cells = (host.health, host.hardware, *(host.installed.get(layer) for layer in LAYERS), host.frameworks)
        alike.setdefault(tuple(cell or "-" for cell in cells), []).append(host.name)
        for problem in host.problems:
            affected.setdefault(problem, []).append(host.name)
    headers = ["hosts", "health", "GPUs", *(TITLES[layer] for layer in LAYERS), "frameworks"]
    counts = ", ".join(f"{count} {health}" for health, count in snapshot.counts.items())
    sections = [
        table([(_named(names), *cells) for cells, names in alike.items()], headers),
        grouped(_problem_rows(affected)),
        f"{len(snapshot.hosts)} host{'s' * (len(snapshot.hosts) != 1)}: {counts}",
    ]
    return "\n\n".join(filter(None, sections))


def _problem_rows(affected: dict[Problem, list[str]]) -> list[tuple[str, str, str]]:
    by_remedy: dict[tuple[str, str], list[tuple[str, str, str]]] = {}
    for problem in sorted(affected, key=lambda problem: LEVELS.index(problem.level)):
        row = (problem.level, _named(affected[problem]), problem.message)
        by_remedy.setdefault((problem.level, problem.remedy), []).append(row)
    return [row for (_, remedy), rows in by_remedy.items() for row in (*rows, *[("", "remedy", remedy)] * bool(remedy))]


def _named(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= MOST_NAMED else f"{names[0]} and {len(names) - 1} more"
