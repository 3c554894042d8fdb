"""Show on standard error what the hosts are doing: live on a terminal, and as plain lines elsewhere."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ansible_collections.gpuready.stack.plugins.plugin_utils.report import printable

from ..events import Event, Kind

if TYPE_CHECKING:
    from rich.console import RenderableType

    from ..fleet import Fleet

MOST_LINES = 20
STYLES = {Kind.STARTED: "cyan", Kind.PROGRESS: "cyan", Kind.FAILED: "red", Kind.UNREACHABLE: "red"}


@contextmanager
def shown(fleet: Fleet, changes: bool) -> Iterator[Fleet]:
    if not sys.stderr.isatty():
        yield replace(fleet, on_event=lambda event: _say(line(event, changes)))
        return
    from rich.console import Console
    from rich.live import Live

    board, console = Board(), Console(stderr=True, highlight=False, markup=False, emoji=False)

    def show(event: Event) -> None:
        board.add(event)
        if event.kind != Kind.PROGRESS and (text := line(event, changes)):
            console.print(text, style=STYLES.get(event.kind), soft_wrap=True)

    with Live(console=console, get_renderable=board.render, transient=True, redirect_stdout=False):
        yield replace(fleet, on_event=show)


def line(event: Event, changes: bool) -> str | None:
    if event.kind == Kind.PROGRESS:
        return printable(f"{event.host}: {event.task}: {event.detail}")
    if changes and event.kind == Kind.CHANGED:
        return printable(f"{event.host}: {event.task}")
    return printable(f"{event.host}: {event.kind}: {event.task}") if changes and event.is_failure else None


def _say(text: str | None) -> None:
    if text:
        click.echo(text, err=True)


class Board:
    """A line per host. Where they do not all fit, the longest busy are shown, and then the failed."""

    def __init__(self) -> None:
        self._hosts: dict[str, tuple[Event, float]] = {}
        self._last_run: dict[str, Event] = {}
        self._lock = threading.Lock()

    def add(self, event: Event) -> None:
        with self._lock:
            if event.kind == Kind.SKIPPED:
                event = self._last_run.get(event.host, event)
            elif not _is_busy(event):
                event = self._last_run[event.host] = replace(event, result={})
            earlier = self._hosts.get(event.host)
            since = earlier[1] if earlier and event.kind == Kind.PROGRESS else time.monotonic()
            self._hosts[event.host] = (event, since)

    def render(self) -> RenderableType:
        from rich.console import Group
        from rich.table import Column, Table
        from rich.text import Text

        with self._lock:
            states = list(self._hosts.values())
        if not states:
            return ""
        shown = sorted(states, key=lambda state: (not _is_busy(state[0]), not state[0].is_failure, state[1]))
        table = Table.grid(*(Column(no_wrap=True) for _ in range(3)), Column(no_wrap=True, ratio=1), padding=(0, 2))
        table.expand = True
        for event, since in sorted(shown[:MOST_LINES], key=lambda state: state[0].host):
            minutes, seconds = divmod(int(time.monotonic() - since), 60)
            state = f"{minutes}:{seconds:02}" if _is_busy(event) else event.kind
            doing = printable(": ".join(filter(None, (event.task, event.detail))))
            mark = ">" if _is_busy(event) else "!" if event.is_failure else " "
            table.add_row(mark, Text(printable(event.host)), state, Text(doing), style=STYLES.get(event.kind, "dim"))
        busy, failed = sum(_is_busy(event) for event, _ in states), sum(event.is_failure for event, _ in states)
        return Group(table, Text(f"{len(states)} hosts: {busy} busy, {failed} failed", style="bold"))


def _is_busy(event: Event) -> bool:
    return event.kind in (Kind.STARTED, Kind.PROGRESS)
