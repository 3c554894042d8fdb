"""Whether systemd's units are enabled and running."""

from __future__ import annotations

from collections.abc import Sequence

from .. import layout
from .machine import Machine


def services(machine: Machine, units: Sequence[str], could_run: bool) -> dict[str, dict[str, bool]]:
    answer = machine.run("systemctl", "is-active", *units) if could_run else None
    states = dict(zip(units, answer.text.split() if answer else ()))
    return {
        unit: {"enabled": bool(machine.glob(layout.UNITS, f"*.wants/{unit}")), "running": states.get(unit) == "active"}
        for unit in units
    }
