"""What a plan must know of a node's surroundings, once it has a build to get."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

BUILDERS = "gpuready_builders"


@dataclass(frozen=True)
class Site:
    builders: tuple[str, ...] = ()  # the hosts whose builds the other nodes may be given
    # Runs build_room_info on the node, for a directory. None if one of the builders is expected to do the work.
    ask_room: Callable[[str], dict[str, int]] | None = None
