"""`apply`, `verify`, `rollback` and `remove`: the commands that run roles."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from .hosts import fleet_options, watched
from .shared import PENDING, catalog_option, exit_if_failed, json_option, options, show

if TYPE_CHECKING:
    from ..fleet import Fleet

playbook_options = options(fleet_options(), catalog_option, json_option)
check_option = click.option("--check", is_flag=True, help="Show what would change, and change nothing.")


@click.command()
@check_option
@playbook_options
def apply(**given: Any) -> None:
    """Bring hosts to their stack, as site.yml does, and repair what has drifted."""
    _run("provision", **given)


@click.command()
@click.option("--benchmark", is_flag=True, help="Also train models, and flag hosts that are slower than their twins.")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Train this model alone; repeatable.")
@click.option("--data", metavar="DIRECTORY", help="Images on the hosts, in place of synthetic ones.")
@click.option("--gpus", type=click.IntRange(min=1), metavar="N", help="Train on this many GPUs; by default, all.")
@click.option("--all-reduce", is_flag=True, help="Instead, run one NCCL all-reduce over the GPUs of all the hosts.")
@playbook_options
def verify(
    benchmark: bool, all_reduce: bool, models: tuple[str, ...], data: str | None, gpus: int | None, **given: Any
) -> None:
    """Build and run real programs on hosts, to prove their stack.

    The models are mnist-mlp, cifar10-resnet, inception-v3 and resnet-50.
    """
    chosen = models or ("all" if benchmark or data or gpus else None)
    if all_reduce and chosen:
        raise click.UsageError("--all-reduce runs by itself, with no benchmark.")
    _run(
        "all_reduce" if all_reduce else "verify",
        check=False,
        benchmark=chosen,
        benchmark_data=data,
        benchmark_gpus=gpus,
        **given,
    )


@click.command()
@check_option
@playbook_options
def rollback(**given: Any) -> None:
    """Take hosts back to the stack that they had before a release was last replaced."""
    _run("rollback", **given)


@click.command()
@check_option
@playbook_options
def remove(**given: Any) -> None:
    """Remove what gpuready has installed, and nothing else, and give nouveau back."""
    _run("remove", **given)


def _run(playbook: str, fleet: Fleet, check: bool, site: str, as_json: bool, **settings: Any) -> None:
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report

    with watched(fleet, changes=not check) as fleet:
        results = fleet.play(playbook, check=check, catalog=site, **settings)
    sections = ("\n  ".join([host, *report.grouped(run.outcome.rows()).splitlines()]) for host, run in results.items())
    show({"hosts": results}, as_json, lambda: "\n\n".join(sections))
    exit_if_failed(results)
    if not check and any(run.pending for run in results.values()):
        sys.exit(PENDING)
