"""The variables that steer a rollout. docs/rollout.md describes them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .. import wishes
from ..errors import InputError, unknown_name

PREFIX = "gpuready_"
# The same on every node.
OF_FLEET: dict[str, Any] = {
    "max_unavailable": 1,
    "max_unavailable_per": {},
    "max_failures": 0,
    "canaries": 1,
    "patience": "10m",
}
OF_SCHEDULER: dict[str, Any] = {
    "scheduler": "none",
    "scheduler_host": "",
    "scheduler_name": "",
    "drain_timeout": "1h",
    "kubectl": "kubectl",
    "evict_options": "",
    "hooks": {},
}
DEFAULTS: dict[str, Any] = {
    **OF_FLEET,
    **OF_SCHEDULER,
    "step_timeout": "1h",
    "site_check": "",
    "take_over": [],
    "all_reduce_address": "",
}
SCHEDULERS = ("none", "slurm", "kubernetes", "hooks")
HOOKS = ("drain", "resume", "is_drained", "is_idle")
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Policy:
    """Each limit is a number of nodes, or a share such as `10%`."""

    max_unavailable: str
    max_unavailable_per: Mapping[str, str]  # by the name of a host variable
    max_failures: str
    canaries: int
    patience: int


class Variables:
    """One node's, named without their prefix."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        given = {name: variables.get(PREFIX + name) for name in DEFAULTS}
        self.values = DEFAULTS | {name: value for name, value in given.items() if wishes.text(value)}

    def policy(self) -> Policy:
        if not (canaries := wishes.text(self.values["canaries"])).isdecimal():
            raise InputError(f"{PREFIX}canaries: {self.values['canaries']!r} is not a number of nodes.")
        return Policy(
            max_unavailable=_limit("max_unavailable", self.values["max_unavailable"]),
            max_unavailable_per={
                label: _limit("max_unavailable_per", each) for label, each in _pairs(self.values["max_unavailable_per"])
            },
            max_failures=_limit("max_failures", self.values["max_failures"], may_be_zero=True),
            canaries=int(canaries),
            patience=self.seconds("patience"),
        )

    def seconds(self, name: str) -> int:
        match = re.fullmatch(r"(\d{1,9}) ?([smhd]?)", wishes.text(self.values[name]))
        if not match:
            raise InputError(f"{PREFIX}{name}: {self.values[name]!r} is not a time, such as 90s, 30m or 2h.")
        return int(match[1]) * UNITS[match[2]]

    def take_over(self) -> list[str]:
        return [str(each).strip() for each in wishes.items(self.values["take_over"])]

    def scheduler(self, host: str) -> dict[str, Any]:
        """The arguments of scheduler_node."""
        values = self.values
        kind = wishes.text(values["scheduler"]).replace("k8s", "kubernetes")
        if kind not in SCHEDULERS:
            raise unknown_name("scheduler", str(values["scheduler"]), SCHEDULERS)
        if kind == "none" and (unused := [name for name in ("scheduler_host", "hooks") if values[name]]):
            raise InputError(f"{PREFIX}{unused[0]} is set, and {PREFIX}scheduler is not, so nothing would be drained.")
        if kind == "kubernetes" and not values["scheduler_host"]:
            raise InputError(f"Set {PREFIX}scheduler_host to a host on which kubectl works, such as localhost.")
        return {
            "scheduler": kind,
            "name": str(values["scheduler_name"]).strip() or host,
            "timeout": self.seconds("drain_timeout"),
            "kubectl": self._words("kubectl"),
            "evict_options": self._words("evict_options"),
            "hooks": self._hooks() if kind == "hooks" else {},
        }

    def _words(self, name: str) -> list[str]:
        value = self.values[name]
        try:
            return list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))
        except ValueError as error:
            raise InputError(f"{PREFIX}{name} cannot be split into words: {error}.") from error

    def _hooks(self) -> dict[str, str]:
        hooks = self.values["hooks"] if isinstance(self.values["hooks"], Mapping) else {}
        for name in sorted(hooks.keys() - {*HOOKS}, key=str):
            raise unknown_name("hook", str(name), HOOKS)
        if lacking := [name for name in HOOKS if not wishes.text(hooks.get(name))]:
            raise InputError(f"{PREFIX}hooks is a mapping of shell commands, and lacks {', '.join(lacking)}.")
        # YAML reads the commands true and false as booleans.
        return {name: wishes.text(each) if isinstance(each, bool) else str(each) for name, each in hooks.items()}


def nodes(limit: str, total: int) -> int:
    """A share is rounded down."""
    return int(Fraction(limit[:-1]) * total / 100) if limit.endswith("%") else int(limit)


def _limit(name: str, value: Any, may_be_zero: bool = False) -> str:
    typed = wishes.text(value).replace(" ", "")
    is_share = re.fullmatch(r"\d{1,3}(\.\d{1,6})?%", typed) and Fraction(typed[:-1]) <= 100
    if not (is_share or re.fullmatch(r"\d{1,9}", typed)):
        raise InputError(f"{PREFIX}{name}: {value!r} is neither a number of nodes nor a share such as 10%.")
    if not may_be_zero and not Fraction(typed.rstrip("%")):
        raise InputError(f"{PREFIX}{name} is {value}, which would let no node have its turn.")
    return typed


def _pairs(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(str(label), each) for label, each in value.items()]
    pairs = [re.fullmatch(r"\s*(\w+)\s*[=:](.*)", str(item)) for item in wishes.items(value)]
    if not all(pairs):
        raise InputError(f"{PREFIX}max_unavailable_per: cannot read {value!r}. Write VARIABLE=LIMIT, such as rack=1.")
    return [(pair[1], pair[2]) for pair in pairs if pair]
