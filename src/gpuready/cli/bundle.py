"""`bundle`."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from .hosts import fleet_options, watched
from .shared import catalog_option, json_option, show, show_hosts

if TYPE_CHECKING:
    from ..fleet import Fleet


@click.command()
@fleet_options()
@click.option("-o", "--output", type=click.Path(dir_okay=False), default="gpuready.bundle", show_default=True)
@catalog_option
@json_option
def bundle(fleet: Fleet, output: str, site: str, as_json: bool) -> None:
    """Gather all that the lock file needs into one file, for nodes with no route out. No node is changed."""
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report

    with watched(fleet) as fleet:
        made = fleet.bundle(output, catalog=site)
    if made.failed:
        click.echo("Nothing was written, since these hosts failed:", err=True)
        show_hosts(made.failed, as_json, report.refusal)
    lines = [f"Wrote {made.path} ({made.size / 1e9:.1f} GB, SHA-256 {made.sha256}) for", *made.classes]
    show(asdict(made), as_json, lambda: "\n  ".join(lines))
