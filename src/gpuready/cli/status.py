"""`status` and `report`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

from .hosts import FILE, fleet_options, timeout_option, watched
from .shared import FAILED, PENDING, catalog_option, exit_if_failed, json_option, show

if TYPE_CHECKING:
    from ..fleet import Fleet
    from ..report import Snapshot

FORMATS = {".html": "html", ".csv": "csv", ".prom": "prometheus"}
DEFAULT_PAGE = "gpuready-report.html"


@click.command()
@click.option("--doctor", is_flag=True, help="Also look for causes, as `gpuready doctor` does. It takes longer.")
@fleet_options()
@timeout_option
@catalog_option
@json_option
def status(fleet: Fleet, doctor: bool, timeout: float, site: str, as_json: bool) -> None:
    """Show each host's GPUs, versions, drift, pending reboot and health. Nothing is changed.

    Exit status: 1 if a host is broken, drifted or could not be judged, else 3 if one waits for a reboot.
    """
    snapshot = _taken(fleet, doctor, timeout, site)
    from ..report.terminal import text
    from ..results import Health

    show(snapshot.as_dict(), as_json, lambda: text(snapshot))
    exit_if_failed(snapshot.hosts)
    if snapshot.counts.keys() & {Health.BROKEN, Health.DRIFTED}:
        sys.exit(FAILED)
    if Health.PENDING in snapshot.counts:
        sys.exit(PENDING)


@click.command()
@click.argument("saved", type=click.File("rb"), required=False)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True), help="The file; - for standard output."
)
@click.option("--format", "kind", type=click.Choice(list(FORMATS.values())), help="By default, from the file's name.")
@click.option("--journal", type=FILE, help="A rollout's, for the page to show its timeline.")
@click.option("--doctor/--no-doctor", default=True, help="Look for causes; the default.")
@fleet_options(required=False)
@timeout_option
@catalog_option
@json_option
def report(
    saved: BinaryIO | None,
    output: str | None,
    kind: str | None,
    journal: str | None,
    doctor: bool,
    fleet: Fleet | None,
    timeout: float,
    site: str,
    as_json: bool,
) -> None:
    """Write a fleet's status as one HTML page, as CSV or for Prometheus.

    It is read with -i, or from SAVED, the output of `gpuready status --json`. The page goes to gpuready-report.html
    and the others to standard output, unless -o is given.
    """
    kind = kind or FORMATS.get(Path(output or "").suffix.lower(), "html")
    output = output or (DEFAULT_PAGE if kind == "html" else "-")
    objections = {
        "Give either --inventory or a file from `gpuready status --json`.": bool(saved) == bool(fleet),
        "Only the HTML page has a timeline. Leave out --journal.": journal and kind != "html",
        "With --json, name a file with --output.": as_json and output == "-",
        f"There is no directory {Path(output).parent}.": not Path(output).parent.is_dir(),
    }
    for objection in filter(objections.get, objections):
        raise click.UsageError(objection)
    from .. import report as reports
    from ..rollout import journal as journals

    lines = journals.read(journal) if journal else None
    if fleet:
        snapshot = _taken(fleet, doctor, timeout, site)
    else:
        assert saved
        snapshot = reports.Snapshot.from_json(saved.read(), saved.name)
    _write(output, reports.html(snapshot, lines) if kind == "html" else getattr(reports, kind)(snapshot))
    if output != "-":
        show({"file": output, "format": kind, "counts": snapshot.counts}, as_json, lambda: f"Wrote {output}")


def _taken(fleet: Fleet, doctor: bool, timeout: float, site: str) -> Snapshot:
    with watched(fleet) as fleet:
        hosts = fleet.status(doctor, timeout, catalog=site)
    from ..report import Snapshot

    return Snapshot(hosts)


def _write(output: str, text: str) -> None:
    """A file appears whole, since a collector or a web server may read it at any time."""
    is_special = Path(output).exists() and not Path(output).is_file()
    try:
        with click.open_file(output, "wb", atomic=not is_special) as file:
            file.write(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error
