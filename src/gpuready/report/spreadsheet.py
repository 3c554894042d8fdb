"""A row of CSV for each host."""

from __future__ import annotations

import io
import re
from csv import QUOTE_ALL, writer

from ansible_collections.gpuready.stack.plugins.plugin_utils.report import TITLES

from .snapshot import Snapshot
from .summary import DRIFT, FAULT, PENDING, WARNING

LEVELS = {"faults": FAULT, "drift": DRIFT, "pending": PENDING, "warnings": WARNING}
COLUMNS = (
    *("host", "health", "groups", "gpu_count", "gpus", "system", "kernel", "driver_loaded"),
    *(*TITLES, "frameworks", *LEVELS),
)
# Where a spreadsheet would see a formula begin. In much of the world it splits cells at semicolons.
FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])""")


def csv(snapshot: Snapshot) -> str:
    text = io.StringIO()
    table = writer(text, quoting=QUOTE_ALL)
    table.writerow(COLUMNS)
    for host in snapshot.summaries:
        cells = [
            *(host.name, host.health, " ".join(host.groups), str(sum(host.gpus.values())), host.hardware),
            *(host.system, host.kernel, host.driver.get("loaded", "")),
            *(host.installed.get(layer, "") for layer in TITLES),
            host.frameworks,
            *(" ".join(each.message for each in host.problems if each.level == level) for level in LEVELS.values()),
        ]
        table.writerow(FORMULA.sub(r"\1'", cell) for cell in cells)
    return text.getvalue()
