"""`rollout`."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from .hosts import fleet_options, watched
from .shared import BAD_INPUT, FAILED, catalog_option, json_option, show

if TYPE_CHECKING:
    from ..events import Event
    from ..fleet import Fleet
    from ..rollout.results import Rollout


@click.command()
@click.option("--check", is_flag=True, help="Gate the fleet and show the waves, and change nothing.")
@click.option("--resume", is_flag=True, help="Go on with the journal's rollout.")
@click.option("--abort", is_flag=True, help="End it: bring back the nodes that it has taken out, and start no more.")
@click.option("--max-unavailable", metavar="LIMIT", help="Nodes out of service at once, such as 4 or 10%. [default: 1]")
@click.option("--max-unavailable-per", multiple=True, metavar="VARIABLE=LIMIT", help="Such as rack=1; repeatable.")
@click.option("--max-failures", metavar="LIMIT", help="Failed nodes to put up with. [default: 0]")
@click.option("--journal", type=click.Path(dir_okay=False), help="[default: gpuready-rollout.jsonl]")
@click.option(
    "--worker",
    "workers",
    multiple=True,
    metavar="COMMAND",
    help="Such as 'ssh HOST ansible-runner worker'; repeatable.",
)
@fleet_options()
@catalog_option
@json_option
def rollout(fleet: Fleet, site: str, as_json: bool, **given: Any) -> None:
    """Move a working fleet to a new stack: canaries first, then waves, each node drained for its turn."""
    with watched(fleet, changes=not given["check"]) as shown:
        quieter = replace(shown, on_event=lambda event: shown.on_event(_only_states_change(event)))
        try:
            done = quieter.rollout(catalog=site, **{name: value for name, value in given.items() if value})
        except KeyboardInterrupt:
            if not given["check"]:
                click.echo("Nodes may be out of service. Run this again with --resume, or with --abort.", err=True)
            raise
    show(done, as_json, lambda: _text(done, with_waves=given["check"]))
    if done.failed:
        sys.exit(BAD_INPUT if any(each["error"] == "InputError" for each in done["hosts"].values()) else FAILED)


def _only_states_change(event: Event) -> Event:
    """A line for every task that changes something would bury those of the nodes' states."""
    from ..events import Kind
    from ..rollout.engine import STATE

    return replace(event, kind=Kind.OK) if event.kind == Kind.CHANGED and event.action != STATE else event


def _text(done: Rollout, with_waves: bool) -> str:
    from ansible_collections.gpuready.stack.plugins.plugin_utils.report import printable
    from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout import summary

    parts = (summary.nodes(done.hosts.values()), summary.waves(done.waves) * with_waves, printable(done.detail))
    return "\n\n".join(filter(None, parts))
