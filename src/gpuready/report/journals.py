"""Read a rollout's journal."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

FORMAT = 1


def read(path: Path) -> list[dict[str, Any]]:
    """What follows the last line break was torn off by a kill."""
    try:
        lines = [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
        if lines[0]["format"] > FORMAT:
            raise InputError(f"{path} has format {lines[0]['format']}, and this gpuready reads up to {FORMAT}.")
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a rollout's journal.") from error
    return lines
