"""A toolkit, cuDNN or NCCL that is made of system packages, a runfile, an archive or a conda prefix of its own."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatchcase

from ...module_utils import layout
from ...module_utils.pieces.record import CONDA as OWN_PREFIX
from ...module_utils.pieces.record import PACKAGES, RUNFILE, Piece
from ..errors import InputError
from ..parts import ADOPTED, CONDA, DISTRO, NVIDIA, Part
from ..sources.files import LocalFile
from ..vendor import folder, installed, orders, repositories
from ..vendor.installed import Installed
from ..vendor.names import release
from .change import Change, some


class PieceChange:
    """One layer of a toolkit's directory."""

    def __init__(self, change: Change, part: Part) -> None:
        self.change, self.part, self.context = change, part, change.context
        self.node, self.supply = self.context.node, self.context.supply
        self.series = self.context.stack["cuda"].shown
        self.files: list[LocalFile] = []
        self.present = next(filter(self._grants, installed.pieces(self.node, part.layer, self.series)), None)
        # Its own job, which runs while an old toolkit is out of the way but can still be put back.
        self._job = Change(self.context)

    def choose(self) -> Piece | None:
        """None if it is not there and cannot be installed now."""
        part = self.part
        piece: Piece | None
        if self.present:
            piece = self.present.piece
        elif part.origin == CONDA:
            piece = Piece(part.layer, self.series, part.version, CONDA, OWN_PREFIX)
        elif theirs := self._adopted_packages():
            packages = dict.fromkeys(theirs, "")
            piece = Piece(part.layer, self.series, part.version, part.origin, PACKAGES, packages, theirs)
        else:
            self.change.why.append(f"install {part}")
            piece = None if self.context.offline else self._ordered()
        return piece

    def apply(self, piece: Piece | None) -> None:
        """Have `piece`, which is the chosen one with what nvcc needs, and none that it replaces. None: only that."""
        steps = len(self.change.why)
        is_installing = bool(piece) and (not self.present or self._is_damaged(self.present))
        if piece and self.present:
            self._mend(self.present, piece)
        if piece and piece.form == PACKAGES:
            self._packages(piece)
        replaced = self._replaced(piece)
        self._take_away(replaced, piece)
        old_prefix = layout.prefix("cuda", self.series)
        leaves_conda = piece and piece.layer == "cuda" and self.series in self.node.versions_of("cuda")
        is_mending = len(self.change.why) > steps or bool(self.change.data["conda"])
        if not (is_installing or is_mending or replaced or leaves_conda):
            return
        if is_installing and not self.change.why:
            self.change.why.append(f"show {self.part} in {layout.toolkit(self.series)}")
        self.change.why += [f"remove {each.layer} {each.version} ({each.origin})" for each in replaced]
        self.change.why += [f"remove {old_prefix}"] * bool(leaves_conda)
        if piece or replaced:
            uploads = [self.change.want_upload(file) for file in self.files]
            if uploads and piece and piece.form == PACKAGES:
                self._job.want_system_packages({}, files=uploads)
            is_new_toolkit = self.part.layer == "cuda" and (is_installing or not piece)
            self.change.data["ldconfig"] = True
            self.change.data["piece"] = {
                "path": layout.toolkit(self.series),
                "piece": piece and asdict(piece),
                "job": self._job.data.get("packages"),
                "replaces": [each.name for each in replaced],
                "vacate": is_new_toolkit and self._needs_empty_directory(piece, replaced),
                "old_prefix": old_prefix if leaves_conda else None,
            }

    def _grants(self, present: Installed) -> bool:
        piece, lock = present.piece, orders.lock_of(self.supply, self.part.layer)
        if (piece.origin, piece.version) != (self.part.origin, self.part.version):
            return False
        if lock and not self._adopted_packages():
            return bool(piece.packages == lock["packages"] and piece.inputs == lock["files"])
        return installed.is_current(self.node, piece) and not (piece.form == RUNFILE and self._has_new_patch(piece))

    def _has_new_patch(self, piece: Piece) -> bool:
        # A converged node does not need the directory.
        with suppress(InputError):
            names = {file.name for file in folder.files_for(self.supply, self.part, self.series)}
            return names > {*piece.inputs}
        return False

    def _adopted_packages(self) -> list[str]:
        theirs = installed.foreign_packages(self.node, self.part.layer)
        is_release = any(release(version) == self.part.version for version in theirs.values())
        return sorted(theirs) if is_release and self.part.kept else []

    def _ordered(self) -> Piece | None:
        order = orders.order(self.supply, self.part, self.series)
        if order.lacking:
            folder.refuse_missing(self.supply, self.part.layer, " and ".join(order.lacking), self.context.notes)
            return None
        self.files = order.files
        return order.piece

    def _is_damaged(self, present: Installed) -> bool:
        """Someone else's packages are theirs to mend."""
        piece = present.piece
        is_ours = piece.form != PACKAGES or installed.own_packages(self.node, piece) or all(piece.packages.values())
        return bool(is_ours and (present.damaged or installed.unlike(self.node, piece.packages)))

    def _mend(self, present: Installed, piece: Piece) -> None:
        if self._is_damaged(present):
            self.change.why.append(f"repair {some([*installed.unlike(self.node, piece.packages), *present.damaged])}")
            at_hand = (
                {file.name: file for file in self.supply.files} if piece.inputs and not self.context.offline else {}
            )
            self.files = [at_hand[name] for name in piece.inputs if name in at_hand]
            if not self.context.offline and (lacking := [name for name in piece.inputs if name not in at_hand]):
                folder.refuse_missing(self.supply, piece.layer, " and ".join(lacking), self.context.notes)
        elif not present.linked or piece != present.piece:
            self.change.why.append(f"restore the links to {self.part} in {piece.toolkit}")
        elif not present.cached:
            self.change.why.append("refresh the loader's cache")

    def _packages(self, piece: Piece) -> None:
        node, present = self.node, self.present
        missing = installed.unlike(node, piece.packages)
        theirs = [
            name for name in piece.packages if name in node.facts["packages"].keys() - {*node.managed["added_packages"]}
        ]
        if obstacles := self._in_the_way(piece, [name for name in theirs if name in missing]):
            message = f"{self.part} would replace {some(obstacles)}, which gpuready did not install"
            remedy = f"Remove that first, or set gpuready_{piece.layer} and gpuready_{piece.layer}_source to auto."
            self.context.notes.refuse("path-taken", piece.layer, message, remedy)
        damaged = present.damaged if present and self._is_damaged(present) else []
        if (missing or damaged) and not self.context.offline:
            self._job.want_system_packages(
                {name: piece.packages[name] for name in missing},
                nvidia=piece.origin == NVIDIA,
                components=repositories.components(node, piece.origin),
                reinstall=[name for name in damaged if name not in missing],
            )
        holds = {} if theirs else _holds(piece)
        if missing or not _is_held(piece, holds, node.managed["held"].get(_group(piece), {})):
            self.change.why += [f"hold {self.part} at its version"] * bool(present and holds and not missing)
            self._job.want_held(_group(piece), holds)

    def _in_the_way(self, piece: Piece, others_to_move: Sequence[str]) -> list[str]:
        rivals = [name for name in installed.foreign_packages(self.node, piece.layer) if "-dev" in name]
        return sorted({*others_to_move, *(name for name in rivals if name not in piece.packages)})

    def _replaced(self, piece: Piece | None) -> list[Piece]:
        others = [each.piece for each in installed.pieces(self.node, self.part.layer)]
        return [
            other
            for other in others
            if not (piece and other.name == piece.name) and (other.series == self.series or _clash(piece, other))
        ]

    def _take_away(self, replaced: Sequence[Piece], piece: Piece | None) -> None:
        staying = [
            *filter(None, [piece]),
            *(each.piece for each in installed.pieces(self.node, self.part.layer) if each.piece not in replaced),
        ]
        in_use = {name for each in staying for name in (*each.packages, *each.members)}
        for old in (each for each in replaced if each.form == PACKAGES):
            ours = [name for name in installed.own_packages(self.node, old) if name in self.node.facts["packages"]]
            self._job.want_system_packages({}, remove=[name for name in ours if name not in in_use])
            if not any(each.form == PACKAGES and _group(each) == _group(old) for each in staying):
                self._job.want_held(_group(old), {})

    def _needs_empty_directory(self, piece: Piece | None, replaced: Sequence[Piece]) -> bool:
        """Only packages of the same names can be upgraded in place."""
        here = [each for each in replaced if each.series == self.series]
        if not piece:
            return bool(here)
        is_other_kind = any(each.packages.keys() != piece.packages.keys() for each in here)
        return is_other_kind or piece.form == RUNFILE or self.series in self.node.versions_of("cuda")


def _group(piece: Piece) -> str:
    """Toolkits lie side by side, and a machine has one set of each library's packages."""
    return f"cuda-{piece.series}" if piece.layer == "cuda" else piece.layer


def _holds(piece: Piece) -> dict[str, str]:
    """The distribution's packages are not held: its updates stay with its one CUDA."""
    if piece.origin in (DISTRO, ADOPTED):
        return {}
    version = next(iter(piece.packages.values()))
    return {name: version for name in piece.members if "*" not in name}


def _is_held(piece: Piece, wanted: dict[str, str], held: dict[str, str]) -> bool:
    """apt keeps a version as it was given, and dnf the installed one that fits it."""
    if not wanted:
        return not held
    return all(
        fnmatchcase(held.get(name, ""), wanted[name]) or held.get(name) == wanted[name] for name in piece.packages
    )


def _clash(piece: Piece | None, other: Piece) -> bool:
    """Whether a piece of another toolkit has packages that cannot stay beside these."""
    if not piece or not piece.form == other.form == PACKAGES:
        return False
    return piece.origin == other.origin == DISTRO if piece.layer == "cuda" else piece.packages != other.packages
