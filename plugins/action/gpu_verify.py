from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils.action import Action

PROGRAMS = Path(__file__).parents[2] / "roles/verify/files"


class ActionModule(Action):
    """Brings the programs, and lets a node without a Python of its own be verified."""

    def act(self) -> dict[str, Any]:
        programs = {path.name: path.read_text(encoding="utf-8") for path in PROGRAMS.iterdir() if path.is_file()}
        return self.call("gpu_verify", **{"programs": programs, **self._task.args})
