"""gpuready.lock: exact versions and hashes, per class of hardware and wishes. See docs/lock-file.md."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import hardware, recipes
from .builds import locking
from .diff import workstation
from .errors import InputError
from .node import Node
from .parts import ADOPTED, BUILT, Build, Driver
from .request import FRAMEWORKS, Offer, Wish
from .solver import Stack
from .sources.supply import Supply
from .vendor import orders
from .vendor.names import LIBRARIES
from .versions import covers, leading, major

FORMAT = 1
DEFAULT_NAME = "gpuready.lock"
REVISION = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
Entry = dict[str, Any]


def location(setting: str, must_exist: bool) -> Path | None:
    """`auto` is gpuready.lock in the working directory, which is used if it is there."""
    if setting.lower() in ("none", "false"):
        return None
    if setting.lower() == "auto":
        return Path(DEFAULT_NAME).absolute()
    path = Path(setting).expanduser().absolute()
    if must_exist and not path.exists():
        raise InputError(f"The lock file {path} does not exist. Run `gpuready lock`.")
    return path


def read(name: Path) -> list[Entry]:
    try:
        document = json.loads(name.read_bytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"{name} has format {document['format']}, and this gpuready reads up to {FORMAT}. Upgrade it."
            )
        for entry in document["classes"]:
            _validate(entry)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON: {error}. Restore it, or delete it and run `gpuready lock`."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a gpuready lock file ({type(error).__name__}: {error}).") from error
    return list(document["classes"])


def _validate(entry: Entry) -> None:
    title(entry)
    list(entry["wishes"])
    for layer, part in entry["stack"].items():
        if (
            not part["version"]
            or leading(part["version"]) != part["version"].partition(".post")[0]
            or not part["source"]
        ):
            raise ValueError(f"{layer} has no version or no source")
    for files in entry["packages"].get("conda", {}).values():
        if odd := [file for file, _ in files.items() if file.count("/") != 1 or file.count("-") < 2]:
            raise ValueError(f"{odd[0]} is not a conda package")
    for layer, exact in entry["packages"].get("vendor", {}).items():
        if {key: type(value) for key, value in exact.items()} != {"packages": dict, "files": list, "sha256": dict}:
            raise ValueError(f"{layer} lacks its packages, files or hashes")
    for name, build in entry["packages"].get("builds", {}).items():
        if name not in entry["stack"] or not dict(build["source"]) or not REVISION.fullmatch(build["revision"]):
            raise ValueError(f"the build of {name} lacks its source, or its commit or hash")


def render(entries: Iterable[Entry]) -> str:
    ordered = sorted(entries, key=lambda entry: (title(entry), entry["wishes"]))
    return json.dumps({"format": FORMAT, "classes": ordered}, indent=2, sort_keys=True) + "\n"


def hardware_class(node: Node) -> dict[str, Any]:
    gpus = sorted({hardware.by_text(node.catalog, text).device_id or text for text in node.host.gpus})
    return {"gpus": gpus, "system": node.host.system, "arch": node.host.arch}


def title(entry: Entry) -> str:
    kind = entry["hardware"]
    return f"{' + '.join(entry['gpu_names'])} on {kind['system']} {kind['arch']} ({' '.join(kind['gpus'])})"


def entry_for(node: Node, wishes: Sequence[Wish], stack: Stack, supply: Supply) -> Entry:
    packages: dict[str, Any] = {
        "conda": {
            recipe.name: {package["file"]: package["sha256"] for package in supply.conda_packages(recipe)}
            for recipe in (*recipes.prefixes(stack), *workstation.prefixes(supply.settings.workstation))
        },
        "wheels": {each.name: supply.wheel_pins(each) for each in recipes.environments(stack, supply.settings)},
    }
    sources, pins = locking.locked(supply, stack)
    if sources:
        packages["builds"] = sources
        packages["wheels"] |= pins
    driver = stack.get("driver")
    if isinstance(driver, Driver):
        packages |= supply.drivers.locked(driver)
    if exact := orders.locked(supply, stack):
        packages["vendor"] = exact
    parts = {}
    for layer, part in stack.items():
        details = {
            "variant": getattr(part, "kernel_module", getattr(part, "variant", "")),
            "python": getattr(part, "python", ""),
        }
        details["cxx_runtime"] = getattr(part, "cxx_runtime", "")
        details["from"] = "source" * isinstance(part, Build)
        parts[layer] = {
            "version": part.version,
            "source": part.origin,
            **{key: value for key, value in details.items() if value},
        }
    return {
        "hardware": hardware_class(node),
        "gpu_names": sorted({hardware.by_text(node.catalog, text).name for text in node.host.gpus}),
        "wishes": [str(wish) for wish in wishes],
        "stack": parts,
        "packages": packages,
    }


def closest(entries: Sequence[Entry], node: Node, wishes: Sequence[Wish]) -> Entry | None:
    """Of the entries for a node's hardware, the one made for these wishes, or else the one that grants most of them."""
    alike = [entry for entry in entries if entry["hardware"] == hardware_class(node)]
    asked = [str(wish) for wish in wishes]
    return min(alike, key=lambda entry: (entry["wishes"] != asked, len(unmet(entry, wishes))), default=None)


def unmet(entry: Entry, wishes: Sequence[Wish]) -> list[Wish]:
    def is_granted(wish: Wish, part: dict[str, str] | None) -> bool:
        if not part or (wish.version and not covers(wish.version, part["version"])):
            return False
        if (wish.from_source or wish.layer == "torch7") != ("from" in part):
            return False
        details = ((wish.variant, "variant"), (wish.python, "python"), (wish.origin, "source"))
        return all(part.get(key) == wanted for wanted, key in details if wanted)

    return [wish for wish in wishes if not is_granted(wish, entry["stack"].get(wish.layer))]


def leaves_out(entry: Entry, wish: Wish) -> bool:
    """Whether the entry was made for this wish, and no source could grant it."""
    return wish.layer in LIBRARIES and str(wish) in entry["wishes"] and wish.layer not in entry["stack"]


def require_fit(entry: Entry | None, node: Node, wishes: Sequence[Wish]) -> Entry:
    if not entry:
        kind = f"{' + '.join(node.gpu_names())} on {node.host.system} {node.host.arch}"
        raise InputError(f"The lock file has no entry for {kind}. Run `gpuready lock`.")
    for wish in unmet(entry, wishes):
        held = _releases(entry).get(wish.layer)
        difference = f"it has {f'{wish.layer} {held}' if held else f'no {wish.layer}'}, and {wish} is asked for"
        raise InputError(f"The lock file no longer fits the wishes: {difference}. Run `gpuready lock`.")
    return entry


def pinned(entry: Entry, wish: Wish) -> Wish:
    part = entry["stack"][wish.layer]
    return replace(wish, version=part["version"], variant=part.get("variant", ""), python=part.get("python", ""))


def offers(entry: Entry, kept: bool = False) -> list[Offer]:
    """The locked releases, as if their sources had just offered them. The sources are asked before a change."""

    def variants(layer: str) -> tuple[str, ...]:
        if layer in ("cudnn", "nccl"):
            return (major(entry["stack"]["cuda"]["version"]),)
        return (entry["stack"][layer].get("variant", ""),)

    return [
        Offer(
            layer,
            BUILT if "from" in part else part["source"],
            part["version"],
            variants=variants(layer),
            python=part.get("python", ""),
            cxx_runtime=part.get("cxx_runtime", ""),
            kept=kept,
        )
        for layer, part in entry["stack"].items()
        if part["source"] != ADOPTED and (kept or layer not in FRAMEWORKS)
    ]


def merge(old: Sequence[Entry], new: Sequence[Entry], is_complete: bool) -> list[Entry]:
    """The first new entry of each class and wishes wins. A run over only some hosts keeps the other entries."""
    kept = [] if is_complete else old
    return list({(title(entry), *entry["wishes"]): entry for entry in [*kept, *reversed(new)]}.values())


def differences(old: Sequence[Entry], new: Sequence[Entry]) -> list[dict[str, Any]]:
    """Each release that comes, goes or moves, and each class whose other packages change."""
    found = []
    for entry in new:
        alike = [each for each in old if each["hardware"] == entry["hardware"]]
        before: Entry = min(
            alike, key=lambda each: each["wishes"] != entry["wishes"], default={"stack": {}, "packages": {}}
        )
        was, now = _releases(before), _releases(entry)
        moves = [
            (name, was.get(name), now.get(name)) for name in sorted({*was, *now}) if was.get(name) != now.get(name)
        ]
        moves = [move for move in moves if "/" not in move[0] or (move[1] and move[2])]
        found += [{"class": title(entry), "name": name, "before": one, "after": other} for name, one, other in moves]
    gone = [entry for entry in old if all(entry["hardware"] != each["hardware"] for each in new)]
    return found + [{"class": title(entry), "name": "all", "before": "locked", "after": None} for entry in gone]


def _releases(entry: Entry) -> dict[str, str]:
    """The layers by their names, and the packages beneath them as PREFIX/NAME."""
    found = {layer: f"{part['version']} {part.get('variant', '')}".strip() for layer, part in entry["stack"].items()}
    beneath = [
        (prefix, name, " ".join(build))
        for prefix, files in entry["packages"].get("conda", {}).items()
        for name, build in recipes.builds(files).items()
    ]
    for framework, build in entry["packages"].get("builds", {}).items():
        found[framework] += f" from {build['revision'][:12]}"
    for framework, pins in entry["packages"].get("wheels", {}).items():
        beneath += [(framework, name, version) for name, _, version in (pin.partition("==") for pin in pins)]
    return found | {f"{prefix}/{name}": version for prefix, name, version in beneath if name not in found}
