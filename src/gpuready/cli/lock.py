"""`lock`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from .hosts import fleet_options, watched
from .shared import catalog_option, json_option, show, show_hosts

if TYPE_CHECKING:
    from ..fleet import Fleet


@click.command()
@fleet_options()
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The lock file; by default, gpuready_lock.")
@click.option("--upgrade", is_flag=True, help="Take the newest that fits, whatever is locked or installed.")
@click.option("--check", is_flag=True, help="Show the difference, and write nothing.")
@catalog_option
@json_option
def lock(fleet: Fleet, output: str | None, upgrade: bool, check: bool, site: str, as_json: bool) -> None:
    """Write exact versions and hashes per class of hardware, for site.yml to follow. No node is changed."""
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report

    from .. import locking

    with watched(fleet) as fleet:
        results = fleet.plan("upgrade" if upgrade else "lock", catalog=site, lock=output)
    if results.failed:
        click.echo("Nothing was written, since these hosts have no plan:", err=True)
        show_hosts(results.failed, as_json, report.refusal)
    files = locking.update(results, is_complete=not fleet.limit, write=not check)

    def text() -> str:
        sections = []
        for path, changes in files.items():
            rows = [
                (each["class"], each["name"], f"{each['before'] or 'none'} -> {each['after'] or 'none'}")
                for each in changes
            ]
            heading = f"{'Would write' if check else 'Wrote'} {path}" if changes else f"{path} is up to date"
            sections.append(f"{heading}\n{report.grouped(rows)}".strip())
        return "\n".join(sections) or "No host has an NVIDIA GPU, so there is nothing to lock"

    show({"files": files}, as_json, text)
