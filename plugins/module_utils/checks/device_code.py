"""What cuobjdump finds in a library, and which GPUs can run that."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .session import Shell

ENTRY = re.compile(r"^(ELF|PTX) file +\d+: .*\.sm_(\d+)(\d)([af]?)\.(?:cubin|ptx)$", re.MULTILINE)
# A library has a few kernels for other GPUs than it was built for, from what was linked into it.
LEAST_SHARE = 0.1


class Code(NamedTuple):
    is_machine_code: bool
    capability: tuple[int, int]
    suffix: str

    def runs_on(self, gpu: tuple[int, int]) -> bool:
        if self.suffix == "a":
            return self.capability == gpu
        is_bound_to_major = self.is_machine_code or self.suffix == "f"
        return self.capability <= gpu and (self.capability[0] == gpu[0] or not is_bound_to_major)

    def __str__(self) -> str:
        return "{}_{}{}{}".format("sm" if self.is_machine_code else "compute", *self.capability, self.suffix)


class Listing(NamedTuple):
    counts: Counter[Code]
    problem: str  # why it is not whole

    def codes(self) -> list[Code]:
        """Less the strays."""
        least = LEAST_SHARE * max(self.counts.values(), default=0)
        return sorted(code for code, count in self.counts.items() if count >= least)

    def best_for(self, capability: str) -> Code | None:
        return max((code for code in self.codes() if code.runs_on(_numbers(capability))), default=None)


def read(shell: Shell, tools: Sequence[str], library: str, capabilities: Sequence[str]) -> Listing:
    """A cuobjdump stops at the first architecture that it does not know, unless it is asked for one alone."""
    listing = Listing(Counter(), "the node has no cuobjdump")
    for tool in tools:
        listing = _listed(shell, tool, library)
        if not listing.problem:
            return listing
    for capability in capabilities if tools else ():
        major, minor = _numbers(capability)
        for each in range(minor, -1, -1):
            if not listing.best_for(capability):
                listing.counts.update(_listed(shell, tools[-1], f"--gpu-architecture=sm_{major}{each}", library).counts)
    return listing


def _listed(shell: Shell, tool: str, *arguments: str) -> Listing:
    done = shell(shlex.join([tool, "--list-elf", "--list-ptx", *arguments]))
    entries = ENTRY.findall(done.output)
    counts = Counter(Code(kind == "ELF", (int(major), int(minor)), end) for kind, major, minor, end in entries)
    if not done.status or "does not contain device code" in done.output + done.errors:
        return Listing(counts, "")
    return Listing(counts, " ".join("".join(done.errors.strip().splitlines()[-1:]).split()) or f"{tool} failed")


def _numbers(capability: str) -> tuple[int, int]:
    major, minor = map(int, capability.split("."))
    return major, minor
