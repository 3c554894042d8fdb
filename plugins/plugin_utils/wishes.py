"""Turn what people type, as options, module arguments or variables, into a request."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from . import gate, hardware, offers  # noqa: F401  (importing the gate registers the rules)
from .catalog import Catalog
from .errors import InputError, unknown_name
from .parts import CONDA, DISTRO, LOCAL, NVIDIA, PYPI, RUNFILE, UPSTREAM
from .request import FRAMEWORKS, KERAS_BACKENDS, NVIDIA_LAYERS, Host, Request, Wish, keras_backend
from .rules.registry import RULES
from .versions import covers, first, leading, order, series

AUTO, NONE = "auto", "none"
SOURCES = {
    "driver": (DISTRO, NVIDIA, RUNFILE, LOCAL),
    "cuda": (CONDA, DISTRO, NVIDIA, RUNFILE, LOCAL),
    "cudnn": (CONDA, DISTRO, NVIDIA, LOCAL),
    "nccl": (CONDA, DISTRO, NVIDIA, LOCAL),
    "bazel": (CONDA, UPSTREAM, LOCAL),
    "framework": (PYPI, UPSTREAM),
}
SOLVED_LAYERS = (*NVIDIA_LAYERS, "bazel")
OPTIONS = (
    *SOLVED_LAYERS,
    *(f"{layer}_source" for layer in SOURCES),
    *("gpus", "os", "arch", "gcc", "glibc", "kernel", "python", "kernel_module", "fabric_manager", "cuda_compat"),
    *("frameworks", "from", "waive"),
)
# Rules about a node's state, which only a playbook run can apply.
NODE_RULES = ("secure-boot", "display", "driver-in-use", "no-way-back", "build-disk", "build-memory", "torch7-package")
ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64", "sbsa": "aarch64"}
FRAMEWORK_ALIASES = {"pytorch": "torch", "tf": "tensorflow", "tensorflow-gpu": "tensorflow", "jaxlib": "jax"}
BUILD_KEYS = ("repository", "ref", "archive", "options")
FRAMEWORK_KEYS = ("name", "version", "variant", "from", "python", "runtime", "packages", *BUILD_KEYS)
FRAMEWORK = re.compile(
    r"(?P<name>[a-z][a-z0-9_-]*?)(?:[_-](?P<suffix>cu\d+)(?:mkl)?)?(?:\[(?P<extra>[\w-]+)\])?"
    r"(?:\s*(?:==?|@|\s)\s*(?P<version>v?\d[\w.*]*?)(?P<preview>(?:rc|a|b|\.dev)\d+)?)?"
    r"(?:\+(?P<variant>\w+)(?:\.cudnn\d+)?)?"
)
VERSION = re.compile(r"(?:v|r)?(\d+(?:[.-]\d+)*)(?:\.[x*]|\.post\d+)?")


def request(catalog: Catalog, options: Mapping[str, Any], solve: bool) -> Request:
    """With `solve`, a layer that is not named is `auto` and comes from a source; without, it is left out."""
    for name in options.keys() - set(OPTIONS):
        raise unknown_name("option", name, OPTIONS)
    host = _host(catalog, options)
    python = _python(catalog, options.get("python"))
    wishes = [wish for layer in SOLVED_LAYERS if (wish := _layer(catalog, options, layer, solve))]
    wishes += [Wish(name, pin) for name in ("gcc", "fabric_manager") if (pin := version(name, options.get(name)))]
    defaults = {"python": python, "from": options.get("from")}
    origin = choice("framework source", options.get("framework_source"), SOURCES["framework"])
    frameworks = {
        replace(framework(catalog, item, defaults, solve), origin=origin) for item in items(options.get("frameworks"))
    }
    for name in FRAMEWORKS:
        if len(twice := sorted(str(wish) for wish in frameworks if wish.layer == name)) > 1:
            raise InputError(f"{name} is asked for twice, as {' and as '.join(twice)}. Keep one.")
    rules = {*(rule.name for rule in RULES), *NODE_RULES} - {"not-offered"}
    waivers = sorted({choice("rule", name, rules) for name in items(options.get("waive"))})
    available = offers.recorded(catalog, host, wishes) if solve else None
    wishes += with_keras_backend(frameworks) if solve else frameworks
    return Request(host, (), tuple(waivers), available).wishing(wishes)


def with_keras_backend(wishes: Iterable[Wish]) -> list[Wish]:
    """Keras cannot be installed alone, and has its backend's Python."""
    by_layer = {wish.layer: wish for wish in wishes}
    if keras := by_layer.get("keras"):
        backend = by_layer.get(keras_backend(by_layer), Wish(KERAS_BACKENDS[0]))
        if keras.python and backend.python not in ("", keras.python):
            raise InputError(f"keras shares the environment of {backend.layer}, so both need the same python.")
        by_layer[backend.layer] = replace(backend, python=backend.python or keras.python)
    return list(by_layer.values())


def text(value: Any) -> str:
    return "" if value is None else str(value).strip().lower()


def items(value: Any) -> list[Any]:
    """A list, or what was meant as one: a single item, or text with commas."""
    if isinstance(value, str):
        # `-e key=[a,b]` gives text too.
        listed = re.sub(r"^\[(.*)\]$", r"\1", value.strip()).split(",")
        return [item for item in (each.strip(" \t'\"") for each in listed) if text(item) not in ("", NONE)]
    if isinstance(value, Iterable) and not isinstance(value, Mapping):
        return [item for item in value if item is not None and item != ""]
    return [] if value is None else [value]


def choice(kind: str, value: Any, choices: Collection[str]) -> str:
    if text(value) in ("", AUTO):
        return ""
    if text(value) not in choices:
        raise unknown_name(kind, str(value), choices)
    return text(value)


def version(name: str, value: Any, known: Iterable[str] = ()) -> str:
    """The pin, or nothing for `auto`."""
    typed = text(value)
    if typed in ("", AUTO, NONE):
        return ""
    if name in ("cuda", "cuda_compat") and (short := re.fullmatch(r"cu(?:da)?-?(\d\d?)(\d)", typed)):
        typed = short[1] + short[2] if short[1] == "1" else f"{short[1]}.{short[2]}"
    match = VERSION.fullmatch(typed)
    if not match:
        raise InputError(f"{name}: {value!r} is not a version. Write one such as '12.4', or 'auto' or 'none'.")
    pin = match[1].replace("-", ".")
    return _respelt(name, pin, known) if isinstance(value, float) else pin


def _respelt(name: str, pin: str, known: Iterable[str]) -> str:
    """YAML and INI read an unquoted 9.10 as the number 9.1."""
    releases = list(known)
    spellings = {order(spelling): spelling for spelling in (f"{pin}00", f"{pin}0", pin)}.values()
    existing = sorted(spelling for spelling in spellings if any(covers(spelling, release) for release in releases))
    if len(existing) == 1:
        return existing[0]
    if pin.endswith(".0") or (not existing and len(pin.partition(".")[2]) > 2):
        return pin
    meanings = " or ".join(existing or [pin, f"{pin}0"])
    raise InputError(f"{name}: the unquoted number {pin} can mean {meanings}. Quote it.")


def framework(catalog: Catalog, item: Any, defaults: Mapping[str, Any], solve: bool) -> Wish:
    fields = {**defaults, **(item if isinstance(item, Mapping) else {"name": item})}
    for key in fields.keys() - set(FRAMEWORK_KEYS):
        raise unknown_name("key of a framework", str(key), FRAMEWORK_KEYS)
    match = FRAMEWORK.fullmatch(text(fields.get("name")))
    if not match:
        raise InputError(f"Cannot read the framework {item!r}. Write NAME, NAME==VERSION or NAME==VERSION+VARIANT.")
    if match["preview"] and solve:
        raise InputError(f"{item!r} is a pre-release. `check` judges one as its release, but none is planned.")
    name = match["name"].replace("_", "-")
    name = choice("framework", FRAMEWORK_ALIASES.get(name, name), FRAMEWORKS)
    rows = catalog.rows("keras") if name == "keras" else catalog.rows("builds", framework=name)
    known = [release for row in (*rows, *catalog.rows("wheels", framework=name)) for release in row.words("releases")]
    extra = re.match(r"cuda(\d+)", match["extra"] or "")
    variant = text(fields.get("variant")) or match["variant"] or match["suffix"] or (f"cu{extra[1]}" if extra else "")
    variant = "" if variant == AUTO else re.sub("^cuda", "cu", variant)
    if variant and not re.fullmatch(r"cu\d{2,3}|cpu", variant):
        raise InputError(f"{name}: {variant!r} is not a variant. Write one such as 'cu126'.")
    from_source = _is_from_source(name, fields)
    return Wish(
        name,
        version(name, match["version"] or fields.get("version"), known),
        "" if from_source or name in ("keras", "torch7") else variant,
        python=_python(catalog, fields.get("python")),
        from_source=from_source,
        with_runtime=bool(fields.get("runtime")),
        with_extra=bool(match["extra"]) and "local" not in match["extra"],
    )


def _is_from_source(name: str, fields: Mapping[str, Any]) -> bool:
    kind = choice("kind of install", fields.get("from"), ("wheel", "source", "package"))
    if kind == "package" and name != "torch7":
        raise InputError(f"{name} comes from a wheel or from source. Only torch7 comes from a package.")
    of_build = [key for key in BUILD_KEYS if fields.get(key)]
    if of_build and (kind in ("wheel", "package") or name == "keras"):
        raise InputError(f"{name}: {of_build[0]} is for a source build, and this comes from a {kind or 'wheel'}.")
    return name != "keras" and (kind == "source" or bool(of_build))


def _python(catalog: Catalog, value: Any) -> str:
    pin = series(version("python", value, (row["version"] for row in catalog.rows("python"))))
    if pin and "." not in pin:
        raise InputError(f"python: {value!r} needs its minor version too, as in '3.12'.")
    return pin


def _layer(catalog: Catalog, options: Mapping[str, Any], layer: str, solve: bool) -> Wish | None:
    value = options.get(layer)
    if layer == "driver":
        known = [each for row in catalog.rows("drivers") for each in row.words("latest")]
    else:
        known = [row["version"] for row in catalog.rows(layer)]
    if text(value) == NONE or value is False:
        return None
    origin = choice(f"{layer} source", options.get(f"{layer}_source"), SOURCES[layer])
    # cuDNN's fourth field and NCCL's package revision count builds, not releases.
    wish = Wish(layer, first(version(layer, None if value is True else value, known), 3), origin=origin)
    if layer == "driver":
        module = choice("kernel module", options.get("kernel_module"), ("open", "proprietary"))
        compat = series(
            version("cuda_compat", options.get("cuda_compat"), (row["version"] for row in catalog.rows("cuda")))
        )
        wish = replace(wish, variant=module, compat=compat)
    return wish if solve or text(value) or wish.pinned else None


def _host(catalog: Catalog, options: Mapping[str, Any]) -> Host:
    gpus = sorted({str(each).strip() for each in items(options.get("gpus"))})
    boards = [hardware.by_text(catalog, gpu).board for gpu in gpus]
    # Grace superchips come with their CPU.
    usual_arch = next((board["arch"] for board in boards if board and board["arch"]), "x86_64")
    kernel = text(options.get("kernel"))
    if kernel and not leading(kernel):
        raise InputError(f"kernel: {kernel!r} is not a version. Write what `uname -r` prints.")
    return Host(
        gpus=tuple(gpus),
        system=system(catalog, options.get("os")),
        arch=ARCHITECTURES[choice("CPU architecture", options.get("arch"), ARCHITECTURES) or usual_arch],
        glibc=version("glibc", options.get("glibc")),
        kernel=leading(kernel),
    )


def system(catalog: Catalog, value: Any) -> str:
    """A release that the catalog lacks is no typo, as long as the distribution is known."""
    name = re.sub(r"[\s_:-]|lts", "", text(value))
    if row := catalog.system(name):
        return row["name"]
    names = [each for row in catalog.rows("systems") for each in (row["name"], *row.words("aliases"))]
    distribution = re.fullmatch(r"([a-z]+)[\d.]+", name)
    if name and not (distribution and any(re.match(rf"{distribution[1]}\d", each) for each in names)):
        raise unknown_name("operating system", str(value), names)
    return name
