"""A node's gpuready_ variables. roles/plan/meta/argument_specs.yml describes them to users."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..module_utils import layout
from . import catalog, details, profiles, wishes
from .details import Details
from .drivers import options
from .errors import InputError, unknown_name
from .parts import CONDA
from .request import Request, Wish
from .rollout import policy

PREFIX = "gpuready_"
WISH_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(wishes.SOLVED_LAYERS, "auto"),
    **{f"{layer}_source": "auto" for layer in wishes.SOURCES},
    "kernel_module": "auto",
    "frameworks": [],
    "gpus": [],
    "waive": [],
}
DEFAULTS: dict[str, Any] = {
    **WISH_DEFAULTS,
    "profile": "",
    "module_options": {},
    "fabric_manager": "auto",
    "extras": [],
    "signing_key": "",
    "signing_certificate": "",
    "samples": False,
    "workstation": [],
    "workstation_user": "",
    "build_directory": "/var/cache/gpuready/build",
    "build_jobs": "auto",
    "build_cache": "~/.cache/gpuready/builds",
    "bazel_cache": "",
    "benchmark": [],
    "benchmark_data": "",
    "benchmark_gpus": "auto",
    "reboot": False,
    "stop_workloads": False,
    "verify": "auto",
    "lock": "auto",
    "bundle": "",
    "catalog": "",
    "files": "",
    "nvidia_repository": "https://developer.download.nvidia.com/compute/cuda/repos",
    "runfile_mirror": "https://download.nvidia.com/XFree86",
    "conda_channel": CONDA,
    "pypi_index": "",
    "pytorch_index": "https://download.pytorch.org/whl",
    "github": "https://github.com",
    "proxy": "",
}
OWN_VARIABLES = (f"{PREFIX}plan", f"{PREFIX}verification")
CONSENT = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
EXTRAS = ("container-toolkit", "dcgm", "peermem")
PLACES = (
    "lock",
    "bundle",
    "catalog",
    "files",
    "nvidia_repository",
    "runfile_mirror",
    "conda_channel",
    "pypi_index",
    "pytorch_index",
    "github",
    "build_directory",
    "build_cache",
    "bazel_cache",
    "benchmark_data",
    "workstation_user",
)
TOOLS = tuple(layout.WORKSTATION_UNITS)
TOOL_ALIASES = {"jupyter": "jupyterlab", "vscode": "code-server", "code": "code-server"}
MODELS = ("mnist-mlp", "cifar10-resnet", "inception-v3", "resnet-50")
FRAMEWORK_ROLES = {"torch": "pytorch", **{name: name for name in ("tensorflow", "jax", "mxnet", "torch7", "keras")}}


@dataclass(frozen=True)
class Settings:
    request: Request
    details: Mapping[str, Details]  # of each framework that is asked for
    module_options: options.Options
    fabric_manager: bool | None  # None: where there are NVSwitches
    extras: tuple[str, ...]
    signing_key: str
    signing_certificate: str
    reboot: bool
    stop_workloads: bool
    verify: str
    lock: str
    bundle: str
    catalog: str
    files: str
    nvidia_repository: str
    runfile_mirror: str
    conda_channel: str
    pypi_index: str
    pytorch_index: str
    github: str
    samples: bool
    workstation: tuple[str, ...]
    workstation_user: str
    build_directory: str
    build_jobs: int | None
    build_cache: str
    bazel_cache: str
    benchmark: tuple[str, ...]
    benchmark_data: str
    benchmark_gpus: int | None

    def details_of(self, framework: str) -> Details:
        return self.details.get(framework, Details())


def read(variables: Mapping[str, Any], roles: Collection[str] = ()) -> Settings:
    """`roles` are those that run by themselves; to run a framework's role is to ask for that framework."""
    known = [PREFIX + name for name in (*DEFAULTS, *policy.DEFAULTS)]
    for name in sorted(variables.keys() - {*known, *OWN_VARIABLES}):
        raise unknown_name("variable", name, known)
    given = {name.removeprefix(PREFIX): value for name, value in variables.items() if wishes.text(value)}
    tables, profile = catalog.load(str(given.get("catalog", "")).strip()), profiles.named(given.get("profile"))
    values = DEFAULTS | profile.beneath(tables, given)
    places = _places(values)
    request = profile.naming_files(wishes.request(tables, {name: values[name] for name in WISH_DEFAULTS}, solve=True))
    named = {wishes.framework(tables, item, {}, solve=True).layer: item for item in wishes.items(values["frameworks"])}
    implied = {name for name, role in FRAMEWORK_ROLES.items() if role in roles} - {
        wish.layer for wish in request.wishes
    }
    request = request.wishing(wishes.with_keras_backend([*request.wishes, *map(Wish, implied)]))
    verify = wishes.text(values["verify"])
    if verify in CONSENT:
        verify = "always" if CONSENT[verify] else "never"
    return Settings(
        request=replace(request, offers=()),
        details={name: details.read(name, item) for name, item in named.items()},
        samples=_is_true(values, "samples") or "samples" in roles,
        workstation=_several(values, "workstation", TOOLS, TOOL_ALIASES) or TOOLS * ("workstation" in roles),
        build_jobs=_count(values, "build_jobs"),
        benchmark=_several(values, "benchmark", MODELS, {}),
        benchmark_gpus=_count(values, "benchmark_gpus"),
        module_options=options.read(values["module_options"]),
        fabric_manager=None if wishes.text(values["fabric_manager"]) == "auto" else _is_true(values, "fabric_manager"),
        extras=tuple(sorted({_extra(name) for name in wishes.items(values["extras"])})),
        reboot=_is_true(values, "reboot"),
        stop_workloads=_is_true(values, "stop_workloads"),
        verify=wishes.choice(f"value of {PREFIX}verify", verify, ("always", "never")),
        **_signing(values),
        **places,
    )


def _places(values: Mapping[str, Any]) -> dict[str, str]:
    places = {name: str(values[name]).strip() for name in PLACES}
    if not re.fullmatch(r"/[\w./+-]+", places["build_directory"]):
        raise InputError(f"{PREFIX}build_directory must be an absolute path without spaces, as builds break on those.")
    if not re.match(r"$|/|\w+://", places["bazel_cache"]):
        raise InputError(f"{PREFIX}bazel_cache must be an absolute path or a URL.")
    return places | {"bundle": places["bundle"] and str(Path(places["bundle"]).expanduser().absolute())}


def _is_true(values: Mapping[str, Any], name: str) -> bool:
    if wishes.text(values[name]) not in CONSENT:
        raise InputError(f"{PREFIX}{name}: {values[name]!r} is neither true nor false.")
    return CONSENT[wishes.text(values[name])]


def _extra(name: Any) -> str:
    return wishes.choice("extra", wishes.text(name).replace("_", "-").removeprefix("nvidia-"), EXTRAS)


def _signing(values: Mapping[str, Any]) -> dict[str, str]:
    given = {name: str(values[name]).strip() for name in ("signing_key", "signing_certificate")}
    if any("-----BEGIN" in each for each in given.values()):
        raise InputError(f"{PREFIX}signing_key and {PREFIX}signing_certificate are the paths of files, not their text.")
    if any(given.values()) and not all(given.values()):
        raise InputError(f"{PREFIX}signing_key and {PREFIX}signing_certificate go together. Set both.")
    return {name: path and str(Path(path).expanduser().absolute()) for name, path in given.items()}


def _count(values: Mapping[str, Any], name: str) -> int | None:
    if (typed := wishes.text(values[name])) == wishes.AUTO:
        return None
    if not typed.isdecimal() or not int(typed):
        raise InputError(f"{PREFIX}{name}: {values[name]!r} is neither a number above 0 nor 'auto'.")
    return int(typed)


def _several(
    values: Mapping[str, Any], name: str, known: tuple[str, ...], aliases: Mapping[str, str]
) -> tuple[str, ...]:
    """Some of the known names; true or `all` is all of them."""
    named = {wishes.text(each).replace("_", "-") for each in wishes.items(values[name])}
    if named & {"all", *(word for word, is_true in CONSENT.items() if is_true)}:
        return known
    named = {wishes.choice(f"value of {PREFIX}{name}", aliases.get(each, each), known) for each in named - {*CONSENT}}
    return tuple(each for each in known if each in named)
