"""The `gpuready` command."""

from __future__ import annotations

import json
import sys

import click

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError

from . import bundle, changes, completion, doctor, facts, lab, lock, rollout, status, versions
from .shared import BAD_INPUT, FAILED


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpuready")
def gpuready() -> None:
    """Take machines with NVIDIA GPUs to a deep-learning stack that is known to fit.

    Exit status: 0 done or fine, 1 refused or failed, 2 bad input, 3 done but for a reboot.
    """


for command in (versions.check, versions.plan, facts.facts, doctor.doctor, lock.lock, lab.lab):
    gpuready.add_command(command)
for command in (changes.apply, changes.verify, changes.rollback, changes.remove):
    gpuready.add_command(command)
for command in (rollout.rollout, status.status, status.report, bundle.bundle, completion.completion):
    gpuready.add_command(command)


def main() -> None:
    try:
        gpuready()
    except GpureadyError as error:
        click.echo(f"Error: {error}", err=True)
        if "--json" in sys.argv:
            click.echo(json.dumps({"error": str(error)}))
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
