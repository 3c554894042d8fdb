"""What a `Fleet` returns. Each result is the dictionary that `--json` prints, with typed properties to read it by."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, TypeVar

from ansible_collections.gpuready.stack.plugins.plugin_utils.outcome import Outcome

Verdict = Literal["ok", "warn", "unknown", "refuse"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Verdict
    message: str
    remedy: str
    source: str


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["passed", "failed", "pending", "not run"]
    detail: str


class Result(dict[str, Any]):
    """One host's."""

    @property
    def failed(self) -> bool:
        return bool(self.get("failed"))

    @property
    def error(self) -> str | None:
        """Why it failed."""
        return str(self.get("msg", "")) if self.failed else None


class Diagnosis(Result):
    @property
    def verdict(self) -> Verdict | None:
        """None if the host could not be judged."""
        return self.get("verdict")

    @property
    def findings(self) -> list[Finding]:
        return [Finding(*(each[name] for name in Finding.__annotations__)) for each in self.get("findings") or ()]


class Plan(Diagnosis):
    @property
    def stack(self) -> dict[str, Any] | None:
        """The versions that the host should have."""
        return self.get("stack")

    @property
    def changes(self) -> dict[str, list[str]]:
        """By role, what is or was to do."""
        return {role: each["why"] if isinstance(each, dict) else each for role, each in self.get("changes", {}).items()}

    @property
    def pending(self) -> list[str]:
        """Why the host waits for a reboot, or for a person."""
        return list(self.get("pending", ()))

    @property
    def checks(self) -> list[Check]:
        return [Check(each["name"], each["status"], each["detail"]) for each in self.get("checks", ())]


class Run(Plan):
    """What a playbook with roles has come to."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.as_dict())
        self.outcome = outcome

    @property
    def benchmarks(self) -> list[dict[str, Any]]:
        return list(self["benchmarks"])


class Health(StrEnum):
    """From the worst to the best. A host has the first that applies."""

    BROKEN = "broken"
    UNREACHABLE = "unreachable"
    UNKNOWN = "unknown"
    DRIFTED = "drifted"
    PENDING = "pending"
    HEALTHY = "healthy"
    NO_GPU = "no-gpu"


class Status(Plan):
    """A host as it is now. Its `changes` are its drift."""

    @property
    def health(self) -> Health:
        return Health(self["health"])

    @property
    def diagnosis(self) -> Diagnosis:
        """Empty unless the doctor was asked."""
        return Diagnosis(self.get("diagnosis", {}))

    @property
    def gpus(self) -> list[str]:
        """The name of each."""
        return [gpu["name"] for gpu in self.get("gpus", ())]

    @property
    def installed(self) -> dict[str, str]:
        """By layer or framework, the version in use."""
        return dict(self.get("installed", {}))


@dataclass(frozen=True)
class Bundle:
    """If any host has `failed`, nothing was written."""

    path: str
    failed: dict[str, Any]
    classes: list[str] = field(default_factory=list)
    size: int = 0
    sha256: str = ""


Each = TypeVar("Each", bound=Result)


class Results(dict[str, Each]):
    """By host, in the order of their names."""

    @property
    def failed(self) -> dict[str, Each]:
        return {host: result for host, result in self.items() if result.failed}
