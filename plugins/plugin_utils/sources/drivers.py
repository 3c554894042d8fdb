"""The drivers that a node can get: from its package sources, from files, and from what it has kept."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from ...module_utils import layout
from .. import hashes, offers
from ..drivers.installed import Installed
from ..drivers.packaging import Packaging, release_of
from ..errors import SourceError
from ..parts import ADOPTED, DISTRO, LOCAL, NVIDIA, RUNFILE, Driver
from ..request import Offer, Wish
from ..versions import covers, major
from . import files

if TYPE_CHECKING:
    from .supply import Supply

MANIFEST = ("release", "kernel_module", "origin", "version", "runfile")
UPDATE_LOCK = "Run `gpuready lock --upgrade`, or use a mirror that still has it."


@dataclass(frozen=True)
class Source:
    """Where one driver comes from."""

    release: str
    kernel_module: str
    origin: str
    packaging: Packaging | None = None
    version: str = ""  # of its packages
    runfile: str = ""  # its name
    file: files.LocalFile | None = None
    kept: dict[str, str] = field(default_factory=dict)  # the packages in its folder

    @property
    def folder(self) -> str:
        version = self.release if self.origin == LOCAL else re.sub(r"[^\w.-]", "_", self.version) or self.release
        return f"{layout.DRIVERS}/{'runfile' if self.runfile else self.origin}-{version}-{self.kernel_module}"


class Drivers:
    def __init__(self, supply: Supply) -> None:
        self.supply, self.node = supply, supply.node

    def recorded(self, origin: str, with_fabric: bool) -> list[Offer]:
        """What the catalog says that a source has, as far as the role knows its packages."""
        found = (each for each in offers.drivers(self.node.catalog, self.node.host) if each.origin == origin)
        return [
            offer
            for offer in found
            if any(each.names("fabric") or not with_fabric for each in self._packagings(origin, [major(offer.version)]))
        ]

    def asked(self, origin: str, wish: Wish, with_fabric: bool) -> list[Offer]:
        """A release is on offer if the source has every one of its packages."""
        branches = {row["version"] for row in self.node.catalog.rows("drivers")} | {major(wish.version)} - {""}
        known = self._packagings(origin, branches)
        names = [name for each in known for name in each.names("packages", "desktop", "companions", "fabric")]
        found = self._packages(known, names) if known else {}
        if known and not found.keys() & names and self.supply.problems:
            raise SourceError(f"The node's package sources offer no NVIDIA driver. {self.supply.problems}")
        modules: dict[str, set[str]] = {}
        for packaging in known:
            for release in map(release_of, self._versions(packaging)):
                if not with_fabric or self.fabric(packaging, release):
                    modules.setdefault(release, set()).add(packaging.kernel_module)
        return [Offer("driver", origin, release, variants=tuple(sorted(kinds))) for release, kinds in modules.items()]

    def at_hand(self, wish: Wish) -> list[Offer]:
        """The drivers that the node has kept, and those in gpuready_files."""
        kept = [
            Offer("driver", each["origin"], each["release"], variants=(each["kernel_module"],))
            for each in self.node.managed["drivers"].values()
            if wish.version and wish.variant in ("", each["kernel_module"])
        ]
        return kept + [Offer("driver", _origin(file, wish.origin), file.version) for file in self._files()]

    def published(self, wish: Wish) -> list[Offer]:
        """Runfiles to download. NVIDIA lists none, so these are the pinned release or each branch's last."""
        releases = (
            [wish.version] if "." in wish.version else [row["latest"] for row in self.node.catalog.rows("drivers")]
        )
        return [Offer("driver", RUNFILE, release) for release in releases if release]

    def of_installed(self, driver: Installed) -> Source:
        kept = self.node.managed["drivers"].get(driver.folder)
        if kept:
            return Source(**_fields(kept), packaging=driver.packaging, kept=kept["packages"])
        return Source(driver.release, driver.kernel_module, driver.origin, driver.packaging, driver.version)

    def source(self, driver: Driver) -> Source:
        """Asks nobody for a driver that the node has, or has kept."""
        release, module, installed = driver.version, driver.kernel_module, self.node.installed_driver
        locked = (
            self.supply.locked.get(self._manager, {}).get("version", "") if driver.origin in (DISTRO, NVIDIA) else ""
        )
        if installed and driver.kept and locked in ("", installed.version):
            return self.of_installed(installed)
        for kept in self.node.managed["drivers"].values():
            is_same = (kept["release"], kept["kernel_module"], kept["origin"]) == (release, module, driver.origin)
            if is_same and locked in ("", kept["version"]):
                packaging = None if kept["runfile"] else self._packaging_of(driver, kept["packages"])
                return Source(**_fields(kept), packaging=packaging, kept=kept["packages"])
        if driver.origin in (RUNFILE, LOCAL):
            return self._from_file(driver)
        for packaging in self._packagings(driver.origin, [driver.branch], module):
            for version in self._versions(packaging):
                if version == locked or (not locked and release_of(version) == release):
                    return Source(release, module, driver.origin, packaging, version)
        advice = UPDATE_LOCK if locked else "Set gpuready_driver to another release."
        raise SourceError(f"The node's package sources no longer have {'the locked ' * bool(locked)}{driver}. {advice}")

    def versions(self, source: Source, names: Sequence[str]) -> dict[str, str]:
        """Of these packages, those that can be had at the driver's release, each with its version."""
        if source.origin == LOCAL and source.packaging:
            return dict.fromkeys(names, source.version)
        found = {name: source.kept[name] for name in names if name in source.kept}
        lacking = [name for name in names if name not in found]
        offered = self._packages([source.packaging] if source.packaging else [], lacking) if lacking else {}
        for name in lacking:
            fitting = [each for each in offered.get(name, ()) if release_of(each) == source.release]
            found.update({name: source.version if source.version in fitting else fitting[0]} if fitting else {})
        self._require_locked(source, {name: offered.get(name, {}).get(source.version) for name in lacking})
        return found

    def fabric(self, packaging: Packaging, release: str) -> dict[str, str]:
        """Fabric manager's packages at exactly this release; none unless all can be had."""
        names = packaging.names("fabric")
        offered = self._packages([packaging], names) if names else {}
        found = {
            name: each for name in names for each in reversed(offered.get(name, {})) if release_of(each) == release
        }
        return found if len(found) == len(names) else {}

    def fabric_packaging(self, source: Source) -> Packaging | None:
        """A driver that has no fabric manager of its own gets the one in NVIDIA's repository."""
        if source.packaging and source.packaging.names("fabric"):
            return source.packaging
        return next(iter(self._packagings(NVIDIA, [major(source.release)])), None)

    def download(self, source: Source) -> dict[str, str]:
        """The address and the hash of a runfile."""
        mirror = self.supply.settings.runfile_mirror.rstrip("/")
        url = f"{mirror}/Linux-{self.node.host.arch}/{source.release}/{source.runfile}"
        remedy = f"Download {source.runfile} from NVIDIA into the directory that gpuready_files names."
        published = partial(hashes.published, f"{url}.sha256sum", "gpuready_runfile_mirror", remedy)
        locked = self.supply.locked.get("files", {}).get(source.runfile)
        return {"url": url, "sha256": locked or self.supply.memo(("runfile", url), published)}

    def locked(self, driver: Driver) -> dict[str, Any]:
        """The driver's part of a lock entry's `packages`."""
        source = self.source(driver)
        if source.origin in (DISTRO, NVIDIA) and source.packaging:
            names = source.packaging.names("packages")
            offered = self._packages([source.packaging], names)
            if not all(source.version in offered.get(name, ()) for name in names[:1]):
                others = " or ".join(dict.fromkeys(map(release_of, offered.get(names[0], ())))) or "none"
                raise SourceError(
                    f"The node's package sources no longer have the packages of {driver}. "
                    f"Set gpuready_driver to {others}."
                )
            found = {name: offered[name][source.version] for name in names if source.version in offered.get(name, ())}
            self._require_locked(source, dict(found))
            return {self._manager: {"version": source.version, "sha256": found}}
        if source.origin == ADOPTED:
            return {}
        file = self._from_file(driver).file
        return {
            "files": {file.name: self.supply.digest(file)}
            if file
            else {source.runfile: self.download(source)["sha256"]}
        }

    def _require_locked(self, source: Source, offered: dict[str, str | None]) -> None:
        locked = self.supply.locked.get(self._manager, {})
        if locked.get("version") == source.version and (
            dropped := [name for name, sha256 in locked["sha256"].items() if offered.get(name, sha256) != sha256]
        ):
            raise SourceError(
                f"The node's package sources no longer have the locked {', '.join(dropped)} {source.version}. "
                f"{UPDATE_LOCK}"
            )

    def _from_file(self, driver: Driver) -> Source:
        release, module, origin = driver.version, driver.kernel_module, driver.origin
        forms = (files.RUNFILE,) if origin == RUNFILE else (files.REPOSITORY, files.RUNFILE)
        file = next(
            (each for form in forms for each in self._files() if (each.form, each.version) == (form, release)), None
        )
        if file and file.form == files.REPOSITORY:
            for packaging in self._packagings(NVIDIA, [driver.branch], module):
                return Source(release, module, origin, packaging, f"{release}-*", file=file)
            raise SourceError(f"The catalog does not know the names of the packages in {file.name}.")
        if origin == LOCAL and not file:
            raise SourceError(f"gpuready_files has no file of {driver}.")
        return Source(release, module, origin, runfile=f"NVIDIA-Linux-{self.node.host.arch}-{release}.run", file=file)

    @property
    def _manager(self) -> str:
        return str(self.node.facts["system"]["package_manager"])

    def _files(self) -> list[files.LocalFile]:
        return [file for file in self.supply.files if file.layer == "driver"]

    def _packagings(self, origin: str, branches: Iterable[str], module: str = "") -> list[Packaging]:
        found = self.node.packagings(branches)
        return [each for each in found if each.origin == origin and module in ("", each.kernel_module)]

    def _packaging_of(self, driver: Driver, packages: dict[str, str]) -> Packaging | None:
        found = self._packagings(
            NVIDIA if driver.origin == LOCAL else driver.origin, [driver.branch], driver.kernel_module
        )
        return max(found, key=lambda each: len(packages.keys() & each.names("packages")), default=None)

    def _packages(self, known: Sequence[Packaging], names: Sequence[str]) -> dict[str, dict[str, str]]:
        components = sorted({each for packaging in known for each in packaging.row.words("components")})
        return self.supply.packages(names, any(each.origin == NVIDIA for each in known), components)

    def _versions(self, packaging: Packaging) -> list[str]:
        """The versions of its module's package at whose release all its packages are on offer."""
        names = packaging.names("packages")
        offered = self._packages([packaging], names)
        releases = [{release_of(version) for version in offered.get(name, ())} for name in names]
        return [
            version
            for version in offered.get(names[0], ())
            if (release := release_of(version))
            and covers(packaging.branch, release)
            and all(release in each for each in releases)
            and (f"{names[0]}={version}" in self.supply.from_nvidia) == (packaging.origin == NVIDIA)
        ]


def _fields(manifest: dict[str, Any]) -> dict[str, Any]:
    return {name: manifest[name] for name in MANIFEST}


def _origin(file: files.LocalFile, wanted: str) -> str:
    return RUNFILE if file.form == files.RUNFILE and wanted != LOCAL else LOCAL
