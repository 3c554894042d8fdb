"""Options and output that several commands have. What is slow to import is imported by the command that needs it."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

FAILED, BAD_INPUT, PENDING = 1, 2, 3
Command = TypeVar("Command", bound=Callable[..., Any])
Results = Mapping[str, Mapping[str, Any]]


def options(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on standard output.")
catalog_option = click.option(
    "--catalog", "site", metavar="DIR", default="", envvar="GPUREADY_CATALOG", help="A site's own catalog rows."
)
root_option = click.option(
    "--root", type=click.Path(exists=True, file_okay=False), help="Read a mounted or copied tree, files only."
)


def show(data: object, as_json: bool, text: Callable[[], str]) -> None:
    click.echo(json.dumps(data, indent=2) if as_json else text())


def show_hosts(results: Results, as_json: bool, text: Callable[[Mapping[str, Any]], str]) -> None:
    def section(host: str, result: Mapping[str, Any]) -> str:
        body = f"failed: {result['msg']}" if result.get("failed") and "verdict" not in result else text(result)
        return "\n  ".join([host, *body.splitlines()])

    show({"hosts": results}, as_json, lambda: "\n\n".join(section(*each) for each in results.items()))
    exit_if_failed(results)


def exit_if_failed(results: Results) -> None:
    if failures := [result for result in results.values() if result.get("failed")]:
        sys.exit(BAD_INPUT if any(each.get("error") == "InputError" for each in failures) else FAILED)
