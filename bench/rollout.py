"""What a rollout costs its controller, per run of Ansible: python bench/rollout.py INVENTORY [-l HOSTS] [-e VARS]...

It does roll the nodes out, one at a time so that each run is measured alone. Processor time and memory say
much the same on a busy machine as on an idle one.
"""

import re
import resource
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

from gpuready import Fleet
from gpuready.launching import Job, launch

rows = []


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


def megabytes(process: str = "self") -> float:
    """Of a process's descendants, with shared pages counted once."""
    total = 0.0
    with suppress(OSError, TypeError):
        for child in " ".join(each.read_text() for each in Path(f"/proc/{process}/task").glob("*/children")).split():
            own = re.search(r"(?m)^Pss: +(\d+)", Path(f"/proc/{child}/smaps_rollup").read_text())
            total += int(own[1]) / 1024 + megabytes(child)
    return total


def measured(job: Job, handle: Callable[[dict[str, Any]], None]) -> int:
    has_ended, samples = threading.Event(), [0.0]

    def sample() -> None:
        while not has_ended.wait(1):
            samples.append(megabytes())

    threading.Thread(target=sample, daemon=True).start()
    started, spent = time.monotonic(), processor_seconds()
    status = launch(job, handle)
    has_ended.set()
    figures = (processor_seconds() - spent, max(samples), time.monotonic() - started)
    rows.append((job.variables["_gpuready_phase"], len(job.limit), *figures))
    return status


@click.command()
@click.argument("inventory")
@click.option("-l", "--limit", default="all")
@click.option("-e", "--extra-vars", multiple=True)
@click.option("--beside", default=0, help="Further hosts to have in the inventory, which are not contacted.")
def main(inventory: str, limit: str, extra_vars: tuple[str, ...], beside: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        others = Path(folder, "others.ini")
        others.write_text("\n".join(["[others]", *(f"other{each} rack={each // 20}" for each in range(beside))]))
        fleet = Fleet([inventory, others], f"{limit},!others", extra_vars, launch=measured)
        done = fleet.rollout(journal=Path(folder, "journal"), max_unavailable=1)
    print(tabulate(rows, ("phase", "nodes", "processor s", "peak MB", "elapsed s"), floatfmt=".1f"))
    print(f"{done.detail} gpuready itself peaked at {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB.")


if __name__ == "__main__":
    main()
