"""A node's facts in the solver's terms: the host that it is, and the releases that it has already."""

from __future__ import annotations

import hashlib
import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from ..module_utils import layout
from ..module_utils.pieces.record import library_prefix
from . import bazels, hardware
from .catalog import Catalog, Row
from .drivers.installed import Installed, installed
from .drivers.packaging import Packaging, packagings
from .parts import ADOPTED, BUILT, CONDA, PYPI
from .request import Host, Offer, Wish
from .vendor import installed as vendor
from .versions import covers, first, leading, major, order, series

# A GPU held by one of these belongs to a virtual machine.
PASSTHROUGH = ("vfio-pci", "pci-stub")
# Where the name of a wheel's environment has its variant, that of a source build has a tag that starts with this.
BUILD_TAG = "src"
ENVIRONMENT = re.compile(
    rf".*/(?P<name>\w+)-(?P<version>[\d.]+(?:post\d+)?)(?:-(?P<variant>cu\d+|{BUILD_TAG}\w+))?(?:-py(?P<python>[\d.]+))?"
)
# conda-forge compiles NCCL itself. Its builds by earlier GCCs use no symbol that a supported system lacks.
FIRST_DEMANDING_GCC = 14


def _pci_id(gpu: dict[str, Any]) -> str:
    return f"10de:{gpu['device_id'] or '0000'}"


def with_gpu_names(catalog: Catalog, facts: dict[str, Any]) -> dict[str, Any]:
    """The probe knows ids; the catalog, on the controller, knows what they are."""

    def named(found: dict[str, Any]) -> dict[str, Any]:
        gpu = hardware.by_text(catalog, _pci_id(found))
        name = gpu.name if gpu.board else (found["live"] or {}).get("name") or gpu.name
        return {**found, **hardware.describe(gpu), "name": name}

    return {**facts, "gpus": [named(gpu) for gpu in facts["gpus"]]}


def library_offer(layer: str, version: str, depends: Sequence[str], kept: bool = False) -> Offer | None:
    """cuDNN or NCCL as a conda package. One that does not name its `cuda-version` is from before CUDA 12."""
    floors = {name: major(floor) for spec in depends for name, floor in re.findall(r"^(\S+) >=([\d.]+)", spec)}
    if "cuda-version" not in floors:
        return None
    gcc = floors.get("libstdcxx", "0")
    runtime = gcc if layer == "nccl" and int(gcc) >= FIRST_DEMANDING_GCC else ""
    return Offer(layer, CONDA, first(version, 3), variants=(floors["cuda-version"],), cxx_runtime=runtime, kept=kept)


def _choose(versions: Sequence[str], pin: str, in_use: str) -> list[str]:
    fitting = [each for each in versions if not pin or covers(pin, each)]
    return [in_use] if in_use in fitting else fitting[:1]


class Node:
    def __init__(self, catalog: Catalog, facts: dict[str, Any], named_gpus: Sequence[str] = ()) -> None:
        self.catalog = catalog
        self.facts = facts
        self.managed = facts["managed"]
        self.gpus = [gpu for gpu in facts["gpus"] if gpu["bound_to"] not in PASSTHROUGH]
        system = facts["system"]
        name = f"{system['distribution']}{system['version'] or ''}"
        self.host = Host(
            gpus=tuple(sorted({*map(_pci_id, self.gpus), *named_gpus})),
            system=(catalog.system(name) or {"name": name})["name"],
            arch=system["arch"] or "",
            gcc=facts["compilers"].get("g++", {}).get("version") or "",
            glibc=system["glibc"] or "",
        )

    def likeness(self) -> str:
        """The same for nodes whose facts differ only in readings and process ids, on which no plan depends."""
        gpus = [{**gpu, "live": bool(gpu["live"])} for gpu in self.facts["gpus"]]
        driver = {**self.facts["driver"], "users": self.jobs}
        return hashlib.sha256(pickle.dumps({**self.facts, "gpus": gpus, "driver": driver})).hexdigest()

    def gpu_names(self) -> list[str]:
        texts = [_pci_id(gpu) for gpu in self.gpus] or self.host.gpus
        counts = Counter(str(hardware.by_text(self.catalog, text)) for text in texts)
        return [f"{count} x {name}" if count > 1 else name for name, count in counts.items()]

    def packages(self, prefix: str) -> dict[str, dict[str, Any]]:
        return dict(self.managed["prefixes"].get(prefix, {}))

    def versions_of(self, name: str) -> list[str]:
        """The versions that have a prefix, the newest first."""
        start = layout.prefix(name, "")
        found = (path.removeprefix(start) for path in self.managed["prefixes"] if path.startswith(start))
        return sorted((each for each in found if each == leading(each)), key=order, reverse=True)

    @cached_property
    def installed_driver(self) -> Installed | None:
        return installed(self.catalog, self.host.system, self.facts)

    def packagings(self, branches: Iterable[str]) -> list[Packaging]:
        return packagings(self.catalog, self.host.system, branches, self.facts["system"]["desktop"])

    @property
    def repository(self) -> Row | None:
        """NVIDIA's for this system."""
        return self.catalog.row("repositories", system=self.host.system)

    @property
    def needs_signature(self) -> bool:
        return bool(self.facts["system"]["own_kernel"] and self.facts["secure_boot"]["enforced"])

    @property
    def jobs(self) -> list[str]:
        """The names of the programs that have the GPUs open, other than NVIDIA's daemons."""
        return sorted({each["name"] for each in self.facts["driver"]["users"] if not each["daemon"]})

    def toolkit_series(self) -> list[str]:
        """Those of the toolkits that gpuready has installed, from whichever source, the newest first."""
        found = {*self.versions_of("cuda"), *(each.piece.series for each in vendor.pieces(self, "cuda"))}
        return sorted(found, key=order, reverse=True)

    def foreign_toolkit(self) -> dict[str, Any] | None:
        """The toolkit that users get today, if gpuready has not installed one."""
        found = [each for each in self.facts["toolkits"] if not each["managed"] and each["version"]]
        usable = [each for each in found if each["default"]] or [each for each in found if each["path"] == "/usr"]
        return usable[0] if usable and not self.toolkit_series() else None

    def kept(self, wishes: Sequence[Wish]) -> list[Offer]:
        """Above the driver, what the node has of each layer: the release that is pinned, or else the one in use."""
        by_layer = {wish.layer: wish for wish in (Wish("cuda"), Wish("bazel"), *wishes)}
        found = [*self._toolkit(by_layer["cuda"]), *bazels.kept(self, by_layer["bazel"]), *self._frameworks()]
        return [offer for offer in found if offer]

    def _toolkit(self, wish: Wish) -> Iterator[Offer | None]:
        foreign, pin = self.foreign_toolkit(), series(wish.version)
        is_wanted = foreign and wish.origin in ("", *vendor.possible_origins(self, foreign))
        if foreign and is_wanted and (not pin or covers(pin, foreign["version"])):
            yield Offer("cuda", ADOPTED, foreign["version"], exact=False, kept=True)
            for layer in ("cudnn", "nccl"):
                copies = [each for each in self.facts[layer] if each["toolkit"] in (foreign["path"], None)]
                yield from (Offer(layer, ADOPTED, each["version"], kept=True) for each in copies[:1])
            return
        # The loader's configuration names the default toolkit even when the link to it has been repointed.
        in_use = re.search(r"cuda-([\d.]+)", self.managed["files"].get(layout.LOADER_CONFIG) or "")
        for version in _choose(self.toolkit_series(), pin, in_use[1] if in_use else ""):
            yield from self._in_prefix(version)
            yield from vendor.kept(self, version)

    def _in_prefix(self, version: str) -> Iterator[Offer | None]:
        """What a toolkit has from conda-forge."""
        shared = self.packages(layout.prefix("cuda", version))
        if version in self.versions_of("cuda"):
            yield Offer("cuda", CONDA, shared.get("cuda-libraries-dev", {}).get("version", version), kept=True)
        for layer in ("cudnn", "nccl"):
            if package := (self.packages(library_prefix(layer, version)) or shared).get(layer):
                yield library_offer(layer, package["version"], package["depends"], kept=True)

    def _frameworks(self) -> Iterator[Offer]:
        in_use = self.managed["links"].values()
        matches = filter(
            None, map(ENVIRONMENT.fullmatch, sorted(self.managed["environments"], key=lambda path: path in in_use))
        )
        for match in {match["name"]: match for match in matches}.values():
            name, version, variant, python = match.groups("")
            origin = BUILT if variant.startswith(BUILD_TAG) else PYPI
            yield Offer(name, origin, version, variants=(variant,), python=python, kept=True)
        with_keras = self.managed["environments"].get(self.environment_in_use("keras"), {})
        if version := with_keras.get("required", {}).get("keras"):
            yield Offer("keras", PYPI, version, variants=("",), kept=True)

    def environment_in_use(self, framework: str) -> str:
        return str(self.managed["links"].get(f"{layout.ENVIRONMENTS}/{framework}", ""))

    def build_in_use(self, framework: str) -> str:
        return str(self.managed["builds"]["environments"].get(self.environment_in_use(framework), ""))
