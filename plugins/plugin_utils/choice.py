"""Choose one node's stack: from what it has, what is locked and, only if those will not do, what the sources offer."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from . import lockfile
from .answer import Answer, answer
from .choice_of_driver import DriverChoice
from .choice_of_toolkit import ToolkitChoice, adoptable, note_left_out
from .errors import InputError
from .findings import REFUSE, Notes, verdict
from .parts import ADOPTED, LOCAL, RUNFILE
from .request import Offer, Request, Wish
from .settings import FRAMEWORK_ROLES
from .solver import Solver, Stack
from .sources.supply import Supply
from .vendor.names import LAYERS

PURPOSES = ("provision", "verify", "lock", "upgrade", "rollback", "remove")
PROVISION, VERIFY, LOCK, UPGRADE, ROLLBACK, REMOVE = PURPOSES


class Choice:
    def __init__(self, supply: Supply, roles: Collection[str], purpose: str, notes: Notes) -> None:
        self.supply, self.node, self.settings = supply, supply.node, supply.settings
        self.roles, self.purpose, self.notes = roles, purpose, notes
        self.wishes = self._adopting(self.settings.request.wishes)
        self.entry: lockfile.Entry | None = None
        supply.keeps_installed = purpose != UPGRADE

    def make(self, entries: Sequence[lockfile.Entry] | None) -> Answer:
        """`entries` are those of the lock file, if there is one."""
        # The driver bears on every layer above it, whichever roles run.
        wishes = [
            each for each in self.wishes if FRAMEWORK_ROLES.get(each.layer, each.layer) in (*self.roles, "driver")
        ]
        if entries is not None and self.purpose != UPGRADE:
            wishes = self._locked(wishes, entries)
        asked_for = next((each for each in wishes if each.layer == "driver"), None)
        may_change = "driver" in self.roles
        driver = DriverChoice(self.supply, asked_for, may_change, self.purpose == UPGRADE, self.notes)
        wishes = [*([driver.wish] if driver.wish else ()), *(each for each in wishes if each is not asked_for)]
        is_settled = self.entry or self.purpose == VERIFY
        asked = set() if is_settled else driver.first_to_ask()
        while True:
            solved = self._answer(wishes, [] if self.entry and not driver.kept else driver.offers(asked))
            part = (solved.stack or {}).get("driver")
            if is_settled or not part or not driver.is_in_doubt(part, asked):
                return solved
            asked.add(part.origin)

    def _answer(self, wishes: list[Wish], drivers: Sequence[Offer]) -> Answer:
        notes = Notes()
        choice = ToolkitChoice(self.supply, wishes, [*drivers, *self._at_hand(wishes)], self._solve, notes)
        if not self.entry:
            choice.widen(is_offline=self.purpose == VERIFY)
        request = self._request(choice.wishes, choice.offers)
        solved = self.supply.memo(
            ("answer", self.settings.catalog, request), lambda: answer(self.node.catalog, request)
        )
        # A missing file says why a release is not on offer, and the diff finds a local toolkit a compiler or refuses.
        said_better = ["needs-file", *["not-offered"] * (verdict(notes) == REFUSE)]
        if solved.stack and "cuda" in solved.stack and solved.stack["cuda"].origin in (RUNFILE, LOCAL):
            said_better += ["cuda-gcc", "cuda-glibc"]
        return replace(solved, findings=[*notes, *(each for each in solved.findings if each.rule not in said_better)])

    def _request(self, wishes: Sequence[Wish], available: Sequence[Offer]) -> Request:
        return replace(self.settings.request, host=self.node.host, offers=tuple(available)).wishing(list(wishes))

    def _solve(self, wishes: Sequence[Wish], available: Sequence[Offer]) -> Stack | None:
        request = self._request(wishes, available)
        return self.supply.memo(
            ("solve", self.settings.catalog, request), lambda: Solver(self.node.catalog, request).solve(request.wishes)
        )

    def _adopting(self, wishes: Sequence[Wish]) -> list[Wish]:
        """The wishes, less the `auto` ones that would mean writing into what someone else has installed."""
        facts, kept = self.node.facts, {offer.layer: offer.origin for offer in self.node.kept(wishes)}
        libraries = [wish for wish in wishes if wish.layer in ("cudnn", "nccl")]
        if all(wish.layer != "cuda" for wish in wishes):
            for wish in (each for each in libraries if each.version):
                raise InputError(f"gpuready_{wish.layer} goes into the toolkit, so gpuready_cuda cannot be none.")
            wishes = [wish for wish in wishes if wish not in libraries]
        obstacles = {}
        if kept.get("cuda") == ADOPTED:
            # It is from the source that is named, if any is.
            wishes = [replace(each, origin="") if each.layer in kept.keys() & LAYERS else each for each in wishes]
            obstacles = dict.fromkeys(("cudnn", "nccl"), "gpuready does not add to a toolkit that it did not install")
        if facts["bazel"] and not facts["bazel"]["managed"]:
            obstacles["bazel"] = f"{facts['bazel']['path']} is there already, at a version that cannot be read"
        left_out = [wish for wish in wishes if wish.layer in obstacles.keys() - kept.keys() and not wish.version]
        for wish in left_out:
            message = f"{wish.layer} is left out: {obstacles[wish.layer]}"
            self.notes.warn("left-out", wish.layer, message, f"Set gpuready_{wish.layer} to none.")
        return [wish for wish in wishes if wish not in left_out]

    def _locked(self, wishes: list[Wish], entries: Sequence[lockfile.Entry]) -> list[Wish]:
        entry = lockfile.closest(entries, self.node, self.wishes)
        asked_for = wishes
        left_out = [wish for wish in wishes if entry and lockfile.leaves_out(entry, wish)]
        wishes = [wish for wish in wishes if wish not in left_out]
        is_current = entry and not lockfile.unmet(entry, wishes) and len(entry["stack"]) == len(wishes)
        if self.purpose == LOCK and not is_current:
            self.supply.preferred = entry
            return asked_for
        for wish in left_out:
            note_left_out(self.notes, wish.layer, "the lock file has none")
        self.entry = lockfile.require_fit(entry, self.node, wishes)
        self.supply.locked = self.entry["packages"]
        return [lockfile.pinned(self.entry, wish) for wish in wishes]

    def _at_hand(self, wishes: Sequence[Wish]) -> list[Offer]:
        kept = [offer for offer in self.node.kept(wishes) if self.purpose != UPGRADE or offer.origin == ADOPTED]
        kept += adoptable(self.supply, wishes, kept)
        if self.supply.preferred:
            return lockfile.offers(self.supply.preferred, kept=True) + [replace(offer, kept=False) for offer in kept]
        if not self.entry:
            return kept
        sources = {layer: part["source"] for layer, part in self.entry["stack"].items() if layer in (*LAYERS, "bazel")}
        fitting = [offer for offer in kept if offer.origin in (ADOPTED, sources.get(offer.layer, offer.origin))]
        return fitting + lockfile.offers(self.entry)
