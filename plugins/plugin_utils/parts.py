"""The parts of a stack, as the rules see them. A part whose `row` is None is not in the catalog."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from . import versions
from .catalog import Row

# Where a part comes from. `check` judges versions wherever they come from, which is ANYWHERE.
ANYWHERE = ""
DISTRO = "distro"
NVIDIA = "nvidia"
RUNFILE = "runfile"
LOCAL = "local"  # in gpuready_files
CONDA = "conda-forge"
PYPI = "pypi"
UPSTREAM = "upstream"
BUILT = "built"  # a framework that the node has, or has locked, as a source build
ADOPTED = "adopted"  # on the node already, and not put there by gpuready
NOWHERE = "nowhere"  # pinned, but no source has it


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    kind: ClassVar[str]
    title: ClassVar[str]

    version: str
    row: Row | None = None
    origin: str = ANYWHERE
    kept: bool = False  # the node has it
    implied: bool = False  # the operating system's default, which users can replace

    @property
    def layer(self) -> str:
        return self.kind

    @property
    def shown(self) -> str:
        return self.version

    def __str__(self) -> str:
        return f"{self.title} {self.shown}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Gpu(Part):
    """`version` is the compute capability, if known, and `row` is of its architecture."""

    kind, title = "gpu", "GPU"

    name: str
    device_id: str = ""
    board: Row | None = None

    def limit(self, column: str) -> tuple[str, Row | None]:
        """A limit of this board, or else of its architecture, and the row that states it."""
        row = self.board if self.board and self.board.get(column) else self.row
        return (row[column] if row else ""), row

    def __str__(self) -> str:
        return f"{self.name} ({self.row['name']}, compute capability {self.version})" if self.row else self.name


@dataclass(frozen=True, eq=False, kw_only=True)
class Driver(Part):
    """`version` is a release, or a branch standing for whichever of its releases fits."""

    kind, title = "driver", "driver"

    kernel_module: str = ""
    compat: str = ""  # the cuda-compat package in use
    patched: bool = False  # the distribution has this branch, with its own fixes for new kernels

    @property
    def branch(self) -> str:
        return versions.major(self.version)


class Cuda(Part):
    kind, title = "cuda", "CUDA"

    @property
    def shown(self) -> str:
        return versions.series(self.version)


@dataclass(frozen=True, eq=False, kw_only=True)
class Library(Part):
    builds: tuple[Row, ...] = ()
    cuda_majors: tuple[str, ...] = ()  # the builds that its origin has; empty: all that there are
    cxx_runtime: str = ""


class Cudnn(Library):
    kind, title = "cudnn", "cuDNN"


class Nccl(Library):
    kind, title = "nccl", "NCCL"


class Bazel(Part):
    kind, title = "bazel", "Bazel"

    @property
    def needs_registry(self) -> bool:
        """From 8 on, even an empty project fetches its built-in rules from the internet."""
        return not versions.below(self.version, "8")


@dataclass(frozen=True, eq=False, kw_only=True)
class Framework(Part):
    kind, title = "framework", "framework"

    name: str
    variant: str = ""
    python: str = ""

    @property
    def layer(self) -> str:
        return self.name

    @property
    def shown(self) -> str:
        return f"{self.version}+{self.variant}" if self.variant else self.version

    def __str__(self) -> str:
        return f"{self.name} {self.shown}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Wheel(Framework):
    cuda: str = ""  # what it was built with, known from its variant even where it has no row
    may_use_host: bool = False  # named without the extra that brings its CUDA libraries
    is_assumed: bool = False  # named without a variant, as for a plain `pip install`
    # What the role sees to, and so only a plan has:
    package: str = ""  # with the extra that brings its CUDA libraries
    runtime: tuple[str, ...] = ()  # conda specs of the CUDA libraries that it gets beside the toolkit
    last_cudnn: str = ""  # the newest that has code for all the GPUs


class Build(Framework):
    def __str__(self) -> str:
        return "Torch7" if self.name == "torch7" else f"{self.name} {self.version} from source"


@dataclass(frozen=True, eq=False, kw_only=True)
class Keras(Framework):
    """It has no GPU code of its own."""

    backend: str = ""  # in a plan, the framework in whose environment it goes


class FabricManager(Part):
    kind, title = "fabric_manager", "fabric manager"


class Gcc(Part):
    kind, title = "gcc", "GCC"


class Glibc(Part):
    kind, title = "glibc", "glibc"


class Kernel(Part):
    kind, title = "kernel", "Linux"
