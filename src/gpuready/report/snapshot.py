"""A fleet's status at one time: what `gpuready status --json` prints."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

from ..results import Health, Status
from .summary import Summary

FORMAT = 1


@dataclass(frozen=True)
class Snapshot:
    hosts: Mapping[str, Status]
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "The text") -> Self:
        try:
            saved = json.loads(text)
            if saved["format"] > FORMAT:
                raise InputError(f"{name} has format {saved['format']}, and this gpuready reads up to {FORMAT}.")
            hosts = {host: Status(each) for host, each in saved["hosts"].items()}
            snapshot = cls(hosts, datetime.fromisoformat(saved["time"]))
            # To sum the hosts up is to read all that a report will.
            _ = snapshot.summaries
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            reason = f"{type(error).__name__}: {error}"
            raise InputError(f"{name} is not the output of `gpuready status --json` ({reason}).") from error
        return snapshot

    def as_dict(self) -> dict[str, Any]:
        time = self.time.isoformat(timespec="seconds")
        return {"format": FORMAT, "time": time, "counts": self.counts, "hosts": self.hosts}

    @cached_property
    def summaries(self) -> list[Summary]:
        return [Summary.of(host, status) for host, status in self.hosts.items()]

    @property
    def counts(self) -> dict[Health, int]:
        found = Counter(status.health for status in self.hosts.values())
        return {health: found[health] for health in Health if found[health]}
