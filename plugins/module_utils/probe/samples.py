"""The CUDA samples that a node has."""

from __future__ import annotations

from .. import layout
from .machine import Machine

FETCHED = "samples-"
# In a fetched tree, the names of its files.
LISTING = ".files"


def samples(machine: Machine) -> list[str]:
    """The trees that came with a toolkit, and the fetched ones that are whole."""

    def is_whole(tree: str) -> bool:
        names = (machine.read(f"{tree}/{LISTING}") or "").split("\0")[:-1]
        return bool(names) and machine.has_files(tree, ((name, None) for name in names))

    fetched = filter(is_whole, machine.glob(layout.HOME, f"{FETCHED}*"))
    return [*machine.glob("/usr/local", "cuda-*/samples"), *fetched]
