"""What a rollout returns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.schedule import FINISHED, Member

PLANNED = "planned"


class Rollout(dict[str, Any]):
    """The dictionary that `--json` prints, with typed properties to read it by."""

    @property
    def result(self) -> Literal["done", "incomplete", "halted", "refused", "planned"]:
        return self["result"]  # type: ignore[no-any-return]

    @property
    def failed(self) -> bool:
        return self.result not in (FINISHED, PLANNED)

    @property
    def detail(self) -> str:
        """Why it has ended so."""
        return str(self["detail"])

    @property
    def hosts(self) -> dict[str, Member]:
        return {node: Member.of(known) for node, known in self["hosts"].items()}

    @property
    def waves(self) -> list[list[Member]]:
        """As they were laid out after the gate."""
        hosts = self.hosts
        return [[replace(hosts[each["node"]], canary=each["canary"]) for each in wave] for wave in self["waves"]]
