"""What a package manager is asked to do. The controller writes these, as mappings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Repository:
    """NVIDIA's or EPEL, or a mirror."""

    url: str
    key: str  # the name of its armoured key file, below the URL
    fingerprint: str


@dataclass(frozen=True)
class Job:
    install: dict[str, str] = field(default_factory=dict)  # name: version, which may be empty or have wildcards
    reinstall: dict[str, str] = field(default_factory=dict)
    remove: list[str] = field(default_factory=list)
    expendable: list[str] = field(default_factory=list)  # names or patterns that may go for the job; no others may
    obsolete: list[str] = field(default_factory=list)  # go afterwards, unless something needs them
    holds: dict[str, dict[str, str]] = field(default_factory=dict)  # by group; an empty one is released
    files: list[str] = field(default_factory=list)  # packages, or packaged repositories, to install from
    epel: dict[str, str] | None = None  # a Repository to add if the node has no dkms on offer
    components: list[str] = field(default_factory=list)
    refresh: bool = False  # the lists, although the job itself installs nothing
    nvidia: dict[str, str] | None = None
    prefers_nvidia: bool = False  # over the distribution, where both have a package
    stream: str = ""  # of dnf's module nvidia-driver
    pool: str = ""  # a folder of packages from a bundle, which stands in for all the node's sources

    @property
    def repository(self) -> Repository | None:
        return Repository(**self.nvidia) if self.nvidia else None


def job(fields: dict[str, Any] | None) -> Job:
    return Job(**(fields or {}))
