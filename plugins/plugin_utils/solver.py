"""Search for the best stack that passes the gate."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep, Resolver

from .candidates import candidates, givens
from .catalog import Catalog
from .findings import REFUSE, SEVERITIES, Finding, verdict
from .gate import Gate
from .parts import (
    ADOPTED,
    CONDA,
    DISTRO,
    LOCAL,
    NOWHERE,
    NVIDIA,
    PYPI,
    RUNFILE,
    UPSTREAM,
    Bazel,
    Cuda,
    Framework,
    Library,
    Part,
)
from .request import LAYERS, Request, Wish

SOURCE_ORDER = ("", ADOPTED, LOCAL, CONDA, DISTRO, PYPI, NVIDIA, UPSTREAM, RUNFILE, NOWHERE)
# A distribution has one toolkit, which is often years old.
TOOLKIT_SOURCE_ORDER = ("", ADOPTED, LOCAL, RUNFILE, CONDA, NVIDIA, DISTRO, NOWHERE)
MAX_ROUNDS = 1_000_000

Stack = dict[str, Part]


def doubts(finding: Finding) -> bool:
    return finding.doubtful


def nothing(finding: Finding) -> bool:
    return False


def _source_rank(part: Part, chosen: Sequence[Part]) -> int:
    """After local files, a library is best taken from where its toolkit is."""
    if not isinstance(part, Cuda | Library):
        return SOURCE_ORDER.index(part.origin)
    is_beside_toolkit = any(isinstance(each, Cuda) and each.origin == part.origin for each in chosen)
    rank = TOOLKIT_SOURCE_ORDER.index(part.origin)
    return min(rank, TOOLKIT_SOURCE_ORDER.index(RUNFILE)) if is_beside_toolkit else rank


class Need(NamedTuple):
    """The layer must have a part, and that part must go with `beside`."""

    layer: str
    beside: Part | None = None


class Solver:
    """Answers any number of questions about one host, remembering what the rules have said."""

    def __init__(self, catalog: Catalog, request: Request) -> None:
        self.catalog = catalog
        self.request = request
        self.gate = Gate(catalog, request.waivers)
        self.givens = givens(catalog, request)
        self._candidates: dict[Wish, list[Part]] = {}
        self._on_host: dict[Part, list[Finding]] = {}

    def candidates(self, wish: Wish) -> list[Part]:
        if wish not in self._candidates:
            self._candidates[wish] = candidates(self.catalog, self.request, wish)
        return self._candidates[wish]

    def on_host(self, part: Part) -> list[Finding]:
        """What the rules say of a part by itself and on this host."""
        if part not in self._on_host:
            beside_givens = (finding for given in self.givens for finding in self.gate.about(given, part))
            self._on_host[part] = [*self.gate.about(part), *beside_givens]
        return self._on_host[part]

    def beside(self, part: Part, others: Iterable[Part]) -> list[Finding]:
        return self.on_host(part) + [finding for other in others for finding in self.gate.about(part, other)]

    def solve(self, wishes: Sequence[Wish], shun: Callable[[Finding], bool] | None = None) -> Stack | None:
        """The best stack with no refusal and no finding to shun; by default, one in doubt if there is no other."""
        if shun:
            return self._search(wishes, lambda finding: finding.severity == REFUSE or shun(finding))
        stack = self.solve(wishes, doubts)
        return self.solve(wishes, nothing) if stack is None else stack

    def _search(self, wishes: Sequence[Wish], bars: Callable[[Finding], bool]) -> Stack | None:
        provider = _Provider(self, wishes, bars)
        # Most searches go straight through. Only one that starts to backtrack is worth pruning thoroughly.
        for supports, rounds in ((provider.pinned, 2 * len(wishes) + 1), (list(provider.pools), MAX_ROUNDS)):
            if not provider.prune(supports):
                return None
            try:
                found = Resolver(provider, BaseReporter()).resolve(map(Need, provider.pools), max_rounds=rounds)
            except ResolutionImpossible:
                return None
            except ResolutionTooDeep:
                continue
            return {layer: found.mapping[layer] for layer in provider.pools}
        return None


class _Provider(AbstractProvider[Need, Part, str]):
    """Presents the rules to resolvelib as dependencies: a part needs each later layer to go with it."""

    def __init__(self, solver: Solver, wishes: Sequence[Wish], bars: Callable[[Finding], bool]) -> None:
        self.solver = solver
        self.bars = bars
        self.pools = {
            wish.layer: [part for part in solver.candidates(wish) if not any(map(bars, solver.on_host(part)))]
            for wish in sorted(wishes, key=lambda wish: LAYERS.index(wish.layer))
        }
        self.pinned = [wish.layer for wish in wishes if wish.version]

    def prune(self, supports: Sequence[str]) -> bool:
        """Drop the parts that go with nothing in one of these layers. False if that empties a layer."""
        pools, todo = self.pools, set(supports)
        while todo and all(pools.values()):
            support = min(todo, key=lambda layer: (len(pools[layer]), layer))
            todo.remove(support)
            for layer in (each for each in pools if each != support):
                kept = [part for part in pools[layer] if any(self._fit(part, other) for other in pools[support])]
                if len(kept) < len(pools[layer]) and layer in supports:
                    todo.add(layer)
                pools[layer] = kept
        return all(pools.values())

    def _fit(self, part: Part, other: Part) -> bool:
        return not any(map(self.bars, self.solver.gate.about(part, other)))

    def _rank(self, part: Part, chosen: list[Part]) -> tuple[int, ...]:
        """Keep what is there, take the first source, and below the frameworks prefer what needs no warning.

        Before all that, a source build gets its own Bazel: another seldom builds it, and several can coexist.
        """
        gate = self.solver.gate
        findings = self.solver.beside(part, chosen)
        severity = SEVERITIES.index(verdict(findings))
        for layer in self.pinned:
            if layer != part.layer:
                best = min(SEVERITIES.index(verdict(gate.about(part, other))) for other in self.pools[layer])
                severity = max(severity, best)
        doubts = sum(finding.doubtful for finding in findings)
        is_unfit = isinstance(part, Bazel) and any(finding.rule == "build-bazel" for finding in findings)
        severity = 0 if isinstance(part, Framework) else severity
        return is_unfit, not part.kept, doubts, _source_rank(part, chosen), severity

    def identify(self, requirement_or_candidate: Need | Part) -> str:
        return requirement_or_candidate.layer

    def get_preference(self, identifier: str, *args: Any, **kwargs: Any) -> int:
        return LAYERS.index(identifier)

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Need]],
        incompatibilities: Mapping[str, Iterator[Part]],
    ) -> list[Part]:
        chosen = [need.beside for need in requirements[identifier] if need.beside]
        failed = set(incompatibilities[identifier])
        fitting = [
            part
            for part in self.pools[identifier]
            if part not in failed and all(self._fit(part, each) for each in chosen)
        ]
        return sorted(fitting, key=lambda part: self._rank(part, chosen))

    def is_satisfied_by(self, requirement: Need, candidate: Part) -> bool:
        return requirement.beside is None or self._fit(candidate, requirement.beside)

    def get_dependencies(self, candidate: Part) -> Iterable[Need]:
        """Only on the layers that it has something to say about, so that backtracking can skip it."""
        later = list(self.pools)[list(self.pools).index(candidate.layer) + 1 :]
        about = self.solver.gate.about

        def matters(part: Part) -> bool:
            is_mixed = isinstance(candidate, Cuda) and isinstance(part, Library) and part.origin != candidate.origin
            return is_mixed or bool(about(part, candidate))

        return [Need(layer, candidate) for layer in later if any(map(matters, self.pools[layer]))]
