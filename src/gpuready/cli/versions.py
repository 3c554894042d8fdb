"""`check` and `plan`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog, profiles, wishes
from ansible_collections.gpuready.stack.plugins.plugin_utils.answer import answer
from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import REFUSE

from .hosts import fleet_options, watched
from .shared import FAILED, catalog_option, json_option, options, show, show_hosts

if TYPE_CHECKING:
    from ..fleet import Fleet

VERSIONS = {
    "driver": "Driver branch or release.",
    "cuda": "CUDA toolkit.",
    "cudnn": "cuDNN.",
    "nccl": "NCCL.",
    "bazel": "Bazel.",
    "python": "Python, for the frameworks.",
    "gcc": "Host compiler.",
    "glibc": "The host's glibc.",
    "kernel": "Linux, as `uname -r` prints it.",
    "fabric-manager": "Fabric manager.",
    "cuda-compat": "The cuda-compat package in use.",
}
stack_options = options(
    click.option("--gpu", "gpus", multiple=True, metavar="GPU", help="Name, PCI id (1bb3) or sm_61; repeatable."),
    click.option("--framework", "frameworks", multiple=True, metavar="NAME[==VERSION][+VARIANT]", help="Repeatable."),
    click.option("--profile", metavar="NAME", help="A named stack, such as pytorch or tensorflow-1.10-p4."),
    click.option("--from", "from", metavar="wheel|source", help="How the frameworks are installed."),
    *(click.option(f"--{name}", metavar="VERSION", help=text) for name, text in VERSIONS.items()),
    click.option("--kernel-module", metavar="open|proprietary", help="Kind of kernel module."),
    click.option("--os", metavar="NAME", help="Such as ubuntu22.04. It implies a GCC, a glibc and a kernel."),
    click.option("--arch", metavar="x86_64|aarch64", help="CPU architecture; x86_64 by default."),
    *(click.option(f"--{layer}-source", metavar="|".join(names)) for layer, names in wishes.SOURCES.items()),
    click.option("--waive", multiple=True, metavar="RULE", help="Make this rule's refusals warnings; repeatable."),
    catalog_option,
    json_option,
)


@click.command()
@stack_options
def check(site: str, as_json: bool, **given: Any) -> None:
    """Judge a combination, offline.

    Name only what you know: the layers that you leave out are not judged.
    """
    if not any(given.values()):
        raise click.UsageError("Name what to judge, as in: gpuready check --gpu L4 --driver 535 --cuda 12.4")
    _judge(site, given, solve=False, as_json=as_json)


@click.command()
@stack_options
@fleet_options(required=False)
def plan(site: str, as_json: bool, fleet: Fleet | None, **given: Any) -> None:
    """Solve a stack: offline from options, or per host with -i.

    A layer that you do not name is `auto`; `none` leaves one out. Nothing is changed.
    """
    if not fleet:
        _judge(site, given, solve=True, as_json=as_json)
        return
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report, settings

    named = {name: value for name, value in given.items() if value}
    if about_hosts := sorted(named.keys() - {*settings.WISH_DEFAULTS, "profile"}):
        raise click.UsageError(f"With --inventory, --{about_hosts[0].replace('_', '-')} cannot be given.")
    with watched(fleet) as watching:
        results = watching.plan(catalog=site, **named)
    show_hosts(results, as_json, lambda result: report.grouped(report.plan_rows(result)))


def _judge(site: str, given: dict[str, Any], solve: bool, as_json: bool) -> None:
    tables = catalog.load(site)
    result = answer(tables, profiles.request(tables, given, solve)).as_dict()

    def text() -> str:
        from ansible_collections.gpuready.stack.plugins.plugin_utils import report

        rows = report.answer_rows(result, with_sources=True)
        return report.grouped([*rows, ("verdict", result["verdict"], "")])

    show(result, as_json, text)
    if result["verdict"] == REFUSE:
        sys.exit(FAILED)
