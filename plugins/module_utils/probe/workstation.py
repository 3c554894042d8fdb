"""The state of the tools that are served to a workstation's user."""

from __future__ import annotations

import os
from typing import Any

from .. import layout
from .machine import Machine
from .services import services


def workstation(machine: Machine) -> dict[str, Any]:
    units = [unit for unit in layout.WORKSTATION_UNITS.values() if machine.exists(f"{layout.UNITS}/{unit}")]
    return {
        "login": os.environ.get("SUDO_USER") if machine.live else None,
        "services": services(machine, units, could_run=bool(units)),
    }
