"""A rollout's waves and its end, as text for people."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...module_utils.rollout import states
from .. import report
from .schedule import Member

MOST_NAMED = 40


def waves(planned: Sequence[Sequence[Member]]) -> str:
    rows = []
    for number, wave in enumerate(planned, 1):
        rows += [(f"wave {number}", f"{each.node}, the canary for {each.kind}") for each in wave if each.canary]
        rows += [(f"wave {number}", _names(others))] if (others := [each for each in wave if not each.canary]) else []
    return report.table(rows)


def nodes(members: Iterable[Member]) -> str:
    """Those with the same state for the same cause share a row."""
    alike: dict[tuple[str, str], list[Member]] = {}
    for member in sorted(members, key=lambda each: (states.ALL.index(each.state), each.node)):
        alike.setdefault((member.state, member.detail), []).append(member)
    rows = []
    for (state, detail), group in alike.items():
        rows += [(state, _names(group)), *(("", line) for line in detail.splitlines())]
    return report.table(rows)


def _names(members: Sequence[Member]) -> str:
    more = f" and {len(members) - MOST_NAMED} more" * (len(members) > MOST_NAMED)
    return ", ".join(each.node for each in members[:MOST_NAMED]) + more
