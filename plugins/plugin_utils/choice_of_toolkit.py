"""A node's choice of toolkits, libraries and Bazels. A source is asked only once the answer may rest on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from . import offers
from .findings import REFUSE, Notes, verdict
from .parts import ADOPTED, CONDA, DISTRO, LOCAL, NVIDIA, RUNFILE, UPSTREAM
from .request import Offer, Wish
from .solver import Stack
from .sources import bazel
from .sources.supply import Supply
from .vendor import folder, installed, repositories
from .vendor.names import DOWNLOAD_PAGES, LAYERS, LIBRARIES
from .versions import covers

Solve = Callable[[Sequence[Wish], Sequence[Offer]], Stack | None]


class ToolkitChoice:
    """`wishes` and `offers` are for all layers, and are what the solver is given in the end."""

    def __init__(
        self, supply: Supply, wishes: Sequence[Wish], at_hand: Sequence[Offer], solve: Solve, notes: Notes
    ) -> None:
        self.supply, self.node, self.solve, self.notes = supply, supply.node, solve, notes
        self.wishes, self.offers = list(wishes), list(at_hand)
        self.asked: set[str] = set()

    def widen(self, is_offline: bool) -> None:
        """From what is at hand to local files and the sources that are named, and then to the others.

        If `is_offline`, the catalog speaks for the sources.
        """
        if self._is_settled():
            return
        self._add_bazel_files()
        lacking = [wish for wish in self.wishes if wish.layer in LAYERS and not self._is_at_hand(wish)]
        if any(offer.layer == "cuda" and offer.origin == ADOPTED for offer in self.offers):
            self.offers += [offer for offer in self._conda(is_offline) if offer.layer not in LAYERS]
            self.offers += self._bazel_releases()
            return
        self._add_files(lacking)
        if verdict(self.notes) == REFUSE:
            return
        for origin in sorted({wish.origin for wish in lacking} & {DISTRO, NVIDIA}):
            self._add_repository(origin, is_offline)
        self._leave_out(self._recorded_libraries())
        toolkit = self._toolkit(self.offers)
        if toolkit and self.solve(self.wishes, self.offers) is None and self._lacks_a_library():
            self._add_repository(toolkit["cuda"].origin, is_offline)
        if self._is_settled():
            return
        self.offers += [*self._conda(is_offline), *self._bazel_releases()]
        while in_doubt := self._origin_in_doubt():
            self._add_repository(in_doubt, is_offline)
        if self.solve(self.wishes, self.offers) is None:
            self._leave_out([])

    def _is_settled(self) -> bool:
        """Whether the offers so far make a stack, and by the catalog no source has a better Bazel for its build."""
        stack = self.solve(self.wishes, self.offers)
        if not stack or "bazel" not in stack or not self._builds_with_bazel():
            return stack is not None
        recorded = [offer for offer in self._conda(is_offline=True) if offer.layer == "bazel"]
        best = self.solve(self.wishes, [*self.offers, *recorded, *self._bazel_releases()]) or stack
        return best["bazel"].version == stack["bazel"].version

    def _builds_with_bazel(self) -> bool:
        return any(wish.layer == "tensorflow" and wish.from_source for wish in self.wishes)

    def _bazel_releases(self) -> list[Offer]:
        """Only for those who may need one that conda-forge lacks."""
        wishes = [wish for wish in self.wishes if wish.layer == "bazel" and wish.origin in ("", UPSTREAM)]
        is_particular = any(wish.pinned or self._builds_with_bazel() for wish in wishes)
        return list(offers.bazel_releases(self.node.catalog, self.node.host)) if is_particular else []

    def _add_bazel_files(self) -> None:
        for wish in (each for each in self.wishes if each.layer == "bazel" and each.origin in ("", LOCAL)):
            self.offers += bazel.local_offers(self.supply)
            if wish.origin and not self._is_at_hand(wish):
                name = bazel.file_name(wish.version, self.node.host.arch)
                folder.refuse_missing(self.supply, "bazel", name, self.notes)

    def _is_at_hand(self, wish: Wish) -> bool:
        return any(
            offer.layer == wish.layer
            and wish.origin in ("", offer.origin)
            and (not wish.version or covers(wish.version, offer.version))
            for offer in self.offers
        )

    def _lacks_a_library(self) -> bool:
        return any(wish.layer in LIBRARIES and not self._is_at_hand(wish) for wish in self.wishes)

    def _conda(self, is_offline: bool) -> list[Offer]:
        if all(wish.origin not in ("", CONDA) or wish.layer not in (*LAYERS, "bazel") for wish in self.wishes):
            return []
        return list(offers.conda(self.node.catalog, self.node.host) if is_offline else self.supply.conda_offers())

    def _add_files(self, lacking: Sequence[Wish]) -> None:
        if any(wish.origin in ("", LOCAL, RUNFILE) for wish in self.wishes if wish.layer in LAYERS):
            self.offers += folder.local(self.supply)
        toolkit = self._toolkit(self.offers)
        pin = next((wish.version for wish in self.wishes if wish.layer == "cuda"), "")
        for wish in (each for each in lacking if each.origin in (LOCAL, RUNFILE)):
            folder.note_missing(self.supply, wish, toolkit["cuda"].shown if toolkit else pin, self.notes)

    def _add_repository(self, origin: str, is_offline: bool) -> None:
        if origin in {DISTRO, NVIDIA} - self.asked:
            recorded = [offer for offer in self._recorded() if offer.origin == origin]
            self.offers += recorded if is_offline else repositories.asked(self.supply, origin)
            self.asked.add(origin)

    def _recorded(self) -> list[Offer]:
        """What the catalog says of the repositories that have not been asked."""
        catalog, host = self.node.catalog, self.node.host
        found = (*offers.distribution(catalog, host), *offers.nvidia_repository(catalog, host))
        return [offer for offer in found if offer.origin not in self.asked]

    def _recorded_libraries(self) -> list[Offer]:
        """The record of conda-forge is of x86_64, and stands in for other processors."""
        conda = offers.conda(self.node.catalog, replace(self.node.host, arch="x86_64"))
        return [offer for offer in (*conda, *self._recorded()) if offer.layer in LIBRARIES]

    def _origin_in_doubt(self) -> str | None:
        stack = self.solve(self.wishes, [*self.offers, *self._recorded()])
        stack = stack or self._toolkit([*self.offers, *self._recorded()]) or {}
        chosen = (part.origin for part in stack.values() if part.layer in LAYERS and not part.kept)
        return next((origin for origin in chosen if origin in {DISTRO, NVIDIA} - self.asked), None)

    def _toolkit(self, available: Sequence[Offer], *more: Wish) -> Stack | None:
        """The driver and the toolkit, with no library but `more`."""
        wishes = [wish for wish in self.wishes if wish.layer in ("driver", "cuda")]
        return self.solve([*wishes, *more], available) if any(wish.layer == "cuda" for wish in wishes) else None

    def _leave_out(self, hoped_for: Sequence[Offer]) -> None:
        """A toolkit is still of use without a library that nobody named and no source has for it."""
        toolkit = self._toolkit(self.offers)
        if not toolkit or toolkit["cuda"].origin == CONDA:
            return
        available = [*self.offers, *hoped_for]
        for wish in [each for each in self.wishes if each.layer in LIBRARIES and not each.pinned]:
            if self._toolkit(available, wish) is None:
                self.wishes.remove(wish)
                note_left_out(self.notes, wish.layer, f"no source here has one that fits {toolkit['cuda']}")


def note_left_out(notes: Notes, layer: str, why: str) -> None:
    remedy = f"Put its files from {DOWNLOAD_PAGES[layer]} in gpuready_files, or set gpuready_{layer} to none."
    notes.warn("left-out", layer, f"{layer} is left out: {why}", remedy)


def adoptable(supply: Supply, wishes: Sequence[Wish], kept: Sequence[Offer]) -> list[Offer]:
    """Someone else's libraries, where gpuready has put none. A wish for the source that they came from takes them."""
    own = {offer.layer for offer in kept}
    origins = {wish.layer: wish.origin for wish in wishes}
    series = next((offer.version for offer in kept if offer.layer == "cuda"), "")
    return [
        replace(offer, origin=source if origins.get(offer.layer) == source else ADOPTED)
        for offer, source in installed.foreign_libraries(supply.node, series)
        if offer.layer not in own
    ]
