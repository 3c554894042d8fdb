"""What each part is made of, in its source's terms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..module_utils import layout
from ..module_utils.environments import tools
from ..module_utils.pieces.record import library_prefix
from .parts import CONDA, LOCAL, UPSTREAM, Build, Part, Wheel
from .request import Host, keras_backend
from .solver import Stack
from .versions import below, major, order

if TYPE_CHECKING:
    from .settings import Settings

# Together, the toolkit without its graphical profilers, which are 1 GB more.
TOOLKIT_BUNDLES = ("cuda-compiler", "cuda-libraries-dev", "cuda-command-line-tools")


@dataclass(frozen=True)
class Recipe:
    """One conda prefix."""

    name: str
    prefix: str
    specs: tuple[str, ...]
    extras: tuple[str, ...] = ()  # added where the channel has them


@dataclass(frozen=True)
class Environment:
    """One virtual environment."""

    name: str  # in the lock file
    path: str
    python: str
    requirements: tuple[str, ...]
    added: tuple[str, ...] = ()  # the user's requirements
    first_index: str = ""


def spec_name(spec: str) -> str:
    return re.split(r"[ =<>!~\[]", spec)[0]


def closure(packages: Mapping[str, Mapping[str, Any]], specs: Iterable[str]) -> set[str]:
    """The named packages and all that they need, whether or not it is among `packages`."""
    found: set[str] = set()
    todo = list(map(spec_name, specs))
    while todo:
        if (name := todo.pop()) not in found:
            found.add(name)
            todo += map(spec_name, packages.get(name, {}).get("depends", ()))
    return found


def builds(files: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The version and build of each package, from the names of their files."""
    fields = (re.sub(r".*/|\.conda$|\.tar\.bz2$", "", file).rsplit("-", 2) for file in files)
    return {name: (version, build) for name, version, build in fields}


def toolkit_specs(cuda: Part) -> tuple[str, ...]:
    return (f"cuda-version={cuda.shown}", *(f"{name}={cuda.version}" for name in TOOLKIT_BUNDLES), "cuda-nvml-dev")


def toolkit(stack: Stack) -> Recipe:
    """conda-forge's cuDNN and NCCL share the toolkit's prefix, so the three are solved together."""
    cuda = stack["cuda"]
    libraries = (f"{part.layer}={part.version}" for part in _conda_libraries(stack))
    return Recipe(
        "cuda", layout.prefix("cuda", cuda.shown), (*toolkit_specs(cuda), *libraries), (f"cuda-nvtx-dev={cuda.shown}",)
    )


def library(part: Part, cuda: Part) -> Recipe:
    """conda-forge's cuDNN or NCCL, for a toolkit from another source."""
    specs = (f"{part.layer}={part.version}", f"cuda-version={cuda.shown}")
    return Recipe(part.layer, library_prefix(part.layer, cuda.shown), specs)


def compiler(version: str, host: Host) -> Recipe:
    """With C headers of its own, old enough for any nvcc and new enough to link NVIDIA's libraries."""
    platform = {"x86_64": "linux-64"}.get(host.arch, f"linux-{host.arch}")
    headers = "2.17" if host.glibc and below(host.glibc, "2.28") else "2.28"
    specs = (f"gxx_impl_{platform}={version}", f"sysroot_{platform}={headers}")
    return Recipe("gcc", layout.prefix("gcc", version), specs)


def _conda_libraries(stack: Stack) -> list[Part]:
    return [stack[layer] for layer in ("cudnn", "nccl") if layer in stack and stack[layer].origin == CONDA]


def bazel(part: Part) -> Recipe:
    # On a later JDK, every command starts with a screen of warnings.
    return Recipe("bazel", layout.prefix("bazel", part.version), (f"bazel=={part.version}", "openjdk<22"))


def jdk(bazel: Part) -> Recipe | None:
    """Bazel's own releases have had one inside since 0.5."""
    is_needed = bazel.origin in (UPSTREAM, LOCAL) and below(bazel.version, "0.5")
    return Recipe("jdk", layout.prefix("jdk", "8"), ("openjdk=8",)) if is_needed else None


def python(version: str) -> Recipe:
    installer = ["virtualenv=16"] * below(version, "3") if "pip" in tools(version) else ["uv"]
    return Recipe(f"python-{version}", layout.prefix("python", version), (f"python={version}", *installer))


def runtime(wheel: Wheel) -> Recipe | None:
    """The old CUDA libraries of a wheel that brings none."""
    name = f"runtime-{wheel.name}"
    return Recipe(name, layout.prefix(name, wheel.cuda), wheel.runtime) if wheel.runtime else None


def prefixes(stack: Stack) -> list[Recipe]:
    found = [python(part.python) for part in stack.values() if isinstance(part, Wheel | Build) and part.python]
    found += filter(None, (runtime(part) for part in stack.values() if isinstance(part, Wheel)))
    if "cuda" in stack and stack["cuda"].origin == CONDA:
        found.append(toolkit(stack))
    elif "cuda" in stack:
        found += [library(part, stack["cuda"]) for part in _conda_libraries(stack)]
    if "bazel" in stack and stack["bazel"].origin == CONDA:
        found.append(bazel(stack["bazel"]))
    elif "bazel" in stack and (java := jdk(stack["bazel"])):
        found.append(java)
    return found


def environment(wheel: Wheel, stack: Stack, settings: Settings) -> Environment:
    release = "-".join(filter(None, (wheel.name, wheel.version, wheel.variant, f"py{wheel.python}")))
    is_upstream = wheel.origin == UPSTREAM
    requirements = [f"{wheel.package}=={wheel.shown if is_upstream else wheel.version}"]
    requirements += filter(None, (wheel.row["requires"] if wheel.row else "numpy").split(";"))
    if wheel.last_cudnn:
        last = order(wheel.last_cudnn)
        requirements.append(f"nvidia-cudnn-cu{major(wheel.cuda)}<{last.major}.{last.minor + 1}")
    return Environment(
        name=wheel.name,
        path=f"{layout.ENVIRONMENTS}/{release}",
        python=wheel.python,
        requirements=(*requirements, *kernel(wheel.python)),
        added=additions(stack, settings, wheel.name),
        first_index=f"{settings.pytorch_index.rstrip('/')}/{wheel.variant}" if is_upstream else "",
    )


def environments(stack: Stack, settings: Settings) -> list[Environment]:
    return [environment(part, stack, settings) for part in stack.values() if isinstance(part, Wheel)]


def kernel(python: str) -> tuple[str, ...]:
    # On Python 2, tornado needs these, and only its setup.py says so.
    return ("ipykernel", *("futures", "singledispatch", "backports-abc") * below(python, "3"))


def additions(stack: Stack, settings: Settings, name: str) -> tuple[str, ...]:
    """What the user wants in a framework's environment besides the framework."""
    found = set(settings.details_of(name).packages)
    if "keras" in stack and keras_backend(stack) == name:
        found |= {f"keras=={stack['keras'].version}", *settings.details_of("keras").packages}
    return tuple(sorted(found))
