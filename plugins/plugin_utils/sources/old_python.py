"""Resolve for a Python whose life has ended, with resolvelib.

uv knows no wheels of Python 2.7, and learns what a source archive needs by running it on the controller's own Python.
"""

from __future__ import annotations

import re
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import httpx2
from packaging.requirements import InvalidRequirement, Requirement
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep, Resolver
from unearth.evaluator import is_equality_specifier
from unearth.utils import fix_legacy_specifier

from ...module_utils.environments import canonical
from ..errors import SourceError
from ..request import Host
from ..versions import major, order
from .index import Index, Release

MAX_ROUNDS = 5000


class Candidate(NamedTuple):
    """A release, or one of its extras."""

    release: Release
    extra: str


class Need(NamedTuple):
    requirement: Requirement
    extra: str


def resolve(
    requirements: Sequence[str], python: str, host: Host, urls: Sequence[str], preferred: Mapping[str, str]
) -> dict[str, list[str]]:
    index = Index(urls, python, host)
    provider = _Provider(index, _markers(python, host), preferred)
    try:
        # Old releases are full of bounds such as `>=3.6.*`, and unearth warns of each that it corrects.
        with index.client, warnings.catch_warnings(action="ignore", category=FutureWarning):
            found = Resolver(provider, BaseReporter()).resolve(provider.needs(requirements), max_rounds=MAX_ROUNDS)
            releases = {candidate.release for candidate in found.mapping.values()}
            return {f"{each.name}=={each.version}": index.hashes(each) for each in releases}
    except ResolutionImpossible as error:
        causes = {_cause(each.requirement, each.parent) for each in error.causes}
        raise SourceError(f"For Python {python}, it has nothing that meets {' and '.join(sorted(causes))}.") from error
    except ResolutionTooDeep as error:
        raise SourceError(f"For Python {python}, no releases were found that go together. Pin some.") from error
    except (httpx2.HTTPError, InvalidRequirement, tarfile.TarError, zipfile.BadZipFile) as error:
        raise SourceError(f"It cannot be read: {re.sub(r'//[^/]*@', '//', str(error))}") from error


def _cause(need: Need, parent: Candidate | None) -> str:
    wanted = f"{need.requirement.name}{need.requirement.specifier}"
    return f"{wanted} (for {parent.release.name} {parent.release.version})" if parent else wanted


def _markers(python: str, host: Host) -> dict[str, str]:
    return {
        "os_name": "posix",
        "sys_platform": "linux2" if major(python) == "2" else "linux",
        "platform_system": "Linux",
        "platform_machine": host.arch,
        "platform_release": "0",
        "platform_version": "",
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "python_version": python,
        "python_full_version": f"{python}.99",
        "implementation_version": f"{python}.99",
    }


class _Provider(AbstractProvider[Need, Candidate, tuple[str, str]]):
    def __init__(self, index: Index, markers: dict[str, str], preferred: Mapping[str, str]) -> None:
        self.releases, self.requirements = cache(index.releases), cache(index.requirements)
        self.markers, self.preferred = markers, preferred

    def needs(self, requirements: Iterable[str], extra: str = "") -> list[Need]:
        return [
            Need(each, name)
            for each in (Requirement(fix_legacy_specifier(text)) for text in requirements)
            if not each.marker or each.marker.evaluate({**self.markers, "extra": extra})
            for name in ("", *sorted(each.extras))
        ]

    def identify(self, requirement_or_candidate: Need | Candidate) -> tuple[str, str]:
        return canonical(requirement_or_candidate[0].name), requirement_or_candidate.extra

    def get_preference(
        self, identifier: tuple[str, str], resolutions: Any, candidates: Mapping[Any, Any], *args: Any, **kwargs: Any
    ) -> tuple[int, tuple[str, str]]:
        """The project with the fewest releases to choose from, so that the framework's pins come first."""
        return sum(1 for _ in candidates[identifier]), identifier

    def find_matches(
        self,
        identifier: tuple[str, str],
        requirements: Mapping[tuple[str, str], Iterator[Need]],
        incompatibilities: Mapping[tuple[str, str], Iterator[Candidate]],
    ) -> list[Candidate]:
        name, extra = identifier
        needs, failed = list(requirements[identifier]), set(incompatibilities[identifier])
        is_pinned = any(is_equality_specifier(need.requirement.specifier) for need in needs)
        fitting = [
            candidate
            for candidate in (Candidate(release, extra) for release in self.releases(name))
            if candidate not in failed and all(self.is_satisfied_by(need, candidate) for need in needs)
        ]
        released = [each for each in fitting if not order(each.release.version).is_prerelease] or fitting
        usable = [each for each in released if is_pinned or not each.release.files[0].is_yanked]
        return sorted(usable, key=lambda each: each.release.version != self.preferred.get(name))

    def is_satisfied_by(self, requirement: Need, candidate: Candidate) -> bool:
        return requirement.requirement.specifier.contains(order(candidate.release.version), prereleases=True)

    def get_dependencies(self, candidate: Candidate) -> list[Need]:
        release, extra = candidate
        itself = [f"{release.name}=={release.version}"] * bool(extra)
        return self.needs([*itself, *self.requirements(release)], extra)
