"""What the plan hands on to the tasks that get a node its build."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..request import Host
from .identity import recipe_of
from .recipe import Inputs, Recipe


@dataclass(frozen=True)
class Job:
    """Plain data, since it goes through Ansible's variables. It holds no password."""

    inputs: Mapping[str, Any]
    asked: str
    key: str
    revision: str
    capabilities: list[str]  # this node's
    at_hand: Mapping[str, Mapping[str, Any]]  # by name, the node's builds with this key, finished or not
    environment: str
    requirements: list[str]  # beside those that the wheel names
    added: list[str]  # the user's
    locked: Mapping[str, list[str]]
    preferred: list[str]  # the pins that the environment has
    glibc: str
    to_build: Mapping[str, Any]  # the system packages, if this node is the one to build

    @property
    def name(self) -> str:
        return str(self.inputs["name"])

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.name)(Inputs(**self.inputs))

    @property
    def host(self) -> Host:
        return Host(arch=self.inputs["arch"], glibc=self.glibc)

    def build_for(self, capabilities: Collection[str]) -> str:
        return f"{self.name}-{self.key[:16]}-{'-'.join(capabilities)}"

    def record(self, capabilities: Collection[str]) -> dict[str, Any]:
        """What the node keeps of it."""
        kept = {"name": self.name, "asked": self.asked, "key": self.key, "revision": self.revision}
        return {**kept, "capabilities": list(capabilities)}

    def begun(self, capabilities: Collection[str], must_be_finished: bool = False) -> Mapping[str, Any] | None:
        """The node's build for at least these, a finished one first."""
        fitting = [each for each in self.at_hand.values() if {*capabilities} <= {*each["capabilities"]}]
        best = max(fitting, key=lambda each: each["has_result"], default=None)
        return best if best and (best["has_result"] or not must_be_finished) else None
