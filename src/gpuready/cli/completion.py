"""`completion`."""

from __future__ import annotations

import click

from .shared import json_option, show


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@json_option
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print the script that makes a shell complete gpuready's commands and options.

    For bash, put this in ~/.bashrc: eval "$(gpuready completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    script = completer(context.find_root().command, {}, "gpuready", "_GPUREADY_COMPLETE").source()
    show({"script": script}, as_json, lambda: script)
