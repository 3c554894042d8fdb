"""`doctor`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from .hosts import fleet_options, timeout_option, watched
from .shared import FAILED, catalog_option, json_option, root_option, show, show_hosts

if TYPE_CHECKING:
    from ..fleet import Fleet

MOST_GAPS_SHOWN = 6


@click.command()
@root_option
@fleet_options(required=False)
@timeout_option
@catalog_option
@json_option
def doctor(root: str | None, fleet: Fleet | None, timeout: float, site: str, as_json: bool) -> None:
    """Find out why the GPUs do not work, or will not after the next boot: here, in a tree, or per host with -i.

    Nothing is changed. Without root, what cannot be read is listed as not checked.
    """
    if fleet:
        if root:
            raise click.UsageError("--root and --inventory cannot be given together.")
        with watched(fleet) as fleet:
            results = fleet.doctor(timeout, catalog=site)
        show_hosts(results, as_json, _text)
        return
    from ansible_collections.gpuready.stack.plugins.module_utils.evidence.examine import examine
    from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog
    from ansible_collections.gpuready.stack.plugins.plugin_utils.doctor.diagnosis import diagnose
    from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import REFUSE

    result = diagnose(catalog.load(site), **examine(root or "/"))
    show(result, as_json, lambda: _text(result))
    if result["verdict"] == REFUSE:
        sys.exit(FAILED)


def _text(result: Mapping[str, Any]) -> str:
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report

    gpus = Counter((gpu["name"], gpu["bound_to"] or "nothing") for gpu in result["gpus"])
    gaps = [f"{each['what']}: {each['why']}" for each in result["not_checked"]]
    if len(gaps) > MOST_GAPS_SHOWN:
        gaps[MOST_GAPS_SHOWN - 1 :] = [f"{len(gaps) - MOST_GAPS_SHOWN + 1} more, which --json lists"]
    versions = [(state.replace("_", " "), version) for state, version in result["driver"].items() if version]
    rows = [("GPU", f"{count} x {name}", f"bound to {holder}") for (name, holder), count in gpus.items()]
    return report.grouped(
        [
            *(rows or [("GPU", "none", "")]),
            *(("driver", *each) for each in versions),
            *report.finding_rows(result["findings"], with_sources=True),
            *(("not checked", "", gap) for gap in gaps),
            ("verdict", result["verdict"], ""),
        ]
    )
