"""What a framework needs. A wheel's needs were fixed when it was built; a source build's are ranges."""

from __future__ import annotations

import re

from ..catalog import Catalog
from ..findings import Finding, doubt, refuse, warn
from ..parts import (
    ANYWHERE,
    UPSTREAM,
    Bazel,
    Build,
    Cuda,
    Driver,
    Framework,
    Gcc,
    Glibc,
    Gpu,
    Keras,
    Library,
    Part,
    Wheel,
)
from ..versions import above, below, in_words, leading, major, may_be_within, within
from .driver import runs_cuda
from .gpu import dropped_by_cuda
from .registry import rule

CPU_ONLY = "cpu"


@rule("gpu-wheel", Gpu, Wheel)
def gpu_wheel(catalog: Catalog, gpu: Gpu, wheel: Wheel) -> Finding | None:
    """The wheel has machine code for the GPU or an earlier one of the same major architecture, or else PTX."""
    remedy = f"Use another release or variant of {wheel.name}, or build it from source."
    if wheel.variant == CPU_ONLY:
        return refuse(f"{wheel} has no CUDA code, so it cannot use the {gpu}", remedy, wheel.row)
    if wheel.cuda and (dropped := dropped_by_cuda(gpu, wheel.cuda, f"{wheel}, built with CUDA {wheel.cuda},")):
        return dropped
    row = wheel.row
    if not row or not gpu.version or not row["sass"]:
        return None
    usable = [each for each in row.words("sass") if not above(each, gpu.version)]
    if any(major(each) == major(gpu.version) for each in usable):
        return None
    message = f"{wheel} has no machine code for the {gpu}, only for {', '.join(row.words('sass'))}"
    if not any(not above(each, gpu.version) for each in row.words("ptx")):
        return refuse(message, remedy, row, "sass", *(["ptx"] if usable else []))
    if above(gpu.version, row["max_cc"]):
        return refuse(f"{message}, and its PTX fails beyond {row['max_cc']}", remedy, row, "max_cc")
    return warn(f"{message}: the driver must compile its PTX, which can take many minutes at first use", remedy, row)


@rule("gpu-wheel-cudnn", Gpu, Wheel)
def gpu_wheel_cudnn(catalog: Catalog, gpu: Gpu, wheel: Wheel) -> Finding | None:
    """The cuDNN that pip installs with the wheel still has kernels for the GPU."""
    last, row = gpu.limit("last_cudnn")
    if not wheel.row or wheel.row["newest_cudnn"] != "yes" or not leading(last) or wheel.last_cudnn:
        return None
    message = f"pip installs {wheel} with the newest cuDNN, and none after {last} has code for the {gpu}"
    return warn(message, f"Install nvidia-cudnn-cu{major(wheel.cuda)}=={last}.* with it.", row)


@rule("wheel-index", Wheel)
def wheel_index(catalog: Catalog, wheel: Wheel) -> Finding | None:
    """Where no variant is named, the wheel that PyPI gives has CUDA code."""
    if not wheel.is_assumed or not wheel.row or wheel.row["origin"] != UPSTREAM:
        return None
    message = f"PyPI's {wheel.name} {wheel.version} for {wheel.row['arch']} has no CUDA code"
    return warn(message, f"Install {wheel} from its makers' own index.", wheel.row)


@rule("driver-wheel", Driver, Wheel)
def driver_wheel(catalog: Catalog, driver: Driver, wheel: Wheel) -> Finding | None:
    """The driver runs the CUDA that the wheel was built with."""
    return runs_cuda(catalog, driver, wheel.cuda, f"{wheel}, built with CUDA {wheel.cuda},") if wheel.cuda else None


@rule("wheel-glibc", Wheel, Glibc)
def wheel_glibc(catalog: Catalog, wheel: Wheel, glibc: Glibc) -> Finding | None:
    """The wheel loads on the host's glibc."""
    if not wheel.row or not below(glibc.version, wheel.row["min_glibc"]):
        return None
    message = f"{wheel} needs glibc {wheel.row['min_glibc']} or later, and {glibc} is older"
    return refuse(message, f"Use an earlier {wheel.name}, or a newer system.", wheel.row, "min_glibc")


@rule("wheel-libraries", Wheel, Library)
@rule("wheel-cuda", Wheel, Cuda)
def wheel_libraries(catalog: Catalog, wheel: Wheel, part: Cuda | Library) -> Finding | None:
    """A wheel that brings no CUDA libraries finds the ones it loads on the host."""
    column = f"host_{part.kind}"
    if not wheel.row or wheel.runtime:
        return None
    if needed := wheel.row[column]:
        if within(part.shown, needed):
            return None
        message = f"{wheel} loads the host's {part.title} and needs {in_words(needed)}, not {part.shown}"
        return refuse(message, f"Use {part.title} {in_words(needed)}.", wheel.row, column)
    if wheel.may_use_host and _unlike_its_own(catalog, wheel, part):
        message = f"{wheel} cannot use the host's {part}, so it works only with the libraries of {wheel.row['package']}"
        return warn(message, f"Install it as {wheel.row['package']}.", wheel.row)
    return None


def _unlike_its_own(catalog: Catalog, wheel: Wheel, part: Cuda | Library) -> bool:
    if isinstance(part, Cuda):
        return major(part.version) != major(wheel.cuda)
    builds = [row for row in catalog.rows("builds", framework=wheel.name) if wheel.version in row.words("releases")]
    tested = re.search(r"\d+(\.\d+)*", builds[0].get(f"{part.kind}_tested", "")) if builds else None
    return bool(tested and (below(part.version, tested[0]) or major(part.version) != major(tested[0])))


@rule("framework-python", Framework)
def framework_python(catalog: Catalog, framework: Framework) -> Finding | None:
    """The framework exists for that Python."""
    row = framework.row
    if not row or not framework.python or within(framework.python, row["python"]):
        return None
    message = f"{framework} needs Python {in_words(row['python'])}, not {framework.python}"
    remedy, about = f"Use Python {in_words(row['python'])}.", ("framework", "python")
    if isinstance(framework, Build):
        return doubt(message, remedy, row, about)
    return refuse(message, remedy, row, "python", about=about)


@rule("gpu-build", Gpu, Build)
def gpu_build(catalog: Catalog, gpu: Gpu, build: Build) -> Finding | None:
    """The framework's source can be compiled for the GPU."""
    if not build.row or not gpu.version or not below(gpu.version, build.row["min_cc"]):
        return None
    message = f"{build} needs compute capability {build.row['min_cc']} or more, which the {gpu} lacks"
    return refuse(message, f"Use an earlier {build.name}.", build.row, "min_cc")


@rule("build-gcc", Build, Gcc)
@rule("build-bazel", Build, Bazel)
@rule("build-libraries", Build, Library)
@rule("build-cuda", Build, Cuda)
def build_needs(catalog: Catalog, build: Build, part: Part) -> Finding | None:
    """A source build gets a version that can work, and is warned off one that its makers did not test."""
    row = build.row
    if not row or f"{part.kind}_works" not in row:
        return None
    # A hermetic build can fetch a CUDA of its own, but the role has it use the node's.
    if row["hermetic"] == "yes" and isinstance(part, Cuda | Library) and part.origin == ANYWHERE:
        return None
    works, tested = row[f"{part.kind}_works"], row[f"{part.kind}_tested"]
    remedy = f"Use {part.title} {in_words(tested or works)}."
    if not may_be_within(part.shown, works):
        message = f"{build} needs {part.title} {in_words(works)}, not {part.shown}"
        return warn(message, remedy, row) if part.implied else refuse(message, remedy, row, f"{part.kind}_works")
    if not may_be_within(part.shown, tested):
        return warn(f"{build} was tested with {part.title} {in_words(tested)}, not with {part.shown}", remedy, row)
    return None


@rule("keras-backend", Keras, Framework)
def keras_backend(catalog: Catalog, keras: Keras, backend: Framework) -> Finding | None:
    """Keras can run on the framework beside it."""
    row = keras.row
    if not row or not row.get(backend.name) or within(backend.version, row[backend.name]):
        return None
    needed = f"{backend.name} {in_words(row[backend.name])}"
    return refuse(f"{keras} needs {needed}, not {backend.version}", f"Use {needed}.", row, backend.name)


@rule("keras-environment", Keras, Framework)
def keras_environment(catalog: Catalog, keras: Keras, backend: Framework) -> Finding | None:
    """Keras can be installed in its backend's environment."""
    row = keras.row
    if not row or backend.name != keras.backend:
        return None
    if not row[backend.name]:
        return refuse(f"{keras} does not run on {backend.name}", "Use Keras 3, or add tensorflow.", row)
    if backend.name == "tensorflow" and major(keras.version) == "3" and below(backend.version, "2.16"):
        return refuse(f"{backend} requires Keras 2, not {keras.version}", "Use tensorflow 2.16 or later.", row)
    if keras.python not in ("", backend.python) or not within(backend.python, row["python"]):
        needed = f"Python {keras.python or in_words(row['python'])}"
        message = f"{keras} needs {needed}, and shares the Python {backend.python} of {backend}"
        return refuse(message, f"Give {backend.name} {needed}.", row, about=("framework", "python"))
    return None
