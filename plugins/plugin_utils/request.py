"""What is asked for, and what it has to run on. Requests are hashable, so that like nodes are solved once."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, replace

NVIDIA_LAYERS = ("driver", "cuda", "cudnn", "nccl")
FRAMEWORKS = ("jax", "mxnet", "tensorflow", "torch", "torch7", "keras")
# The solver settles layers in this order, so each gets its best version that leaves the later ones a choice.
LAYERS = ("driver", *FRAMEWORKS, "cuda", "cudnn", "nccl", "bazel", "gcc", "fabric_manager")
KERAS_BACKENDS = ("tensorflow", "jax", "torch")


def keras_backend(layers: Container[str]) -> str:
    """The framework whose environment Keras goes into, if any."""
    return next((name for name in KERAS_BACKENDS if name in layers), "")


@dataclass(frozen=True, order=True)
class Wish:
    """One layer that is wanted. An empty field is `auto`."""

    layer: str
    version: str = ""
    variant: str = ""  # of a wheel; for the driver, the kernel module
    origin: str = ""
    python: str = ""
    compat: str = ""
    from_source: bool = False
    with_extra: bool = False  # typed as tensorflow[and-cuda] or jax[cuda12]
    with_runtime: bool = False  # has its old CUDA libraries beside the toolkit, as a plan gives it
    files: str = ""  # what its makers call the files that it must be installed from, where a profile knows
    near: str = ""  # the pin that was given up, in a search for the nearest stack

    @property
    def pinned(self) -> bool:
        return any((self.version, self.variant, self.origin, self.python, self.compat))

    def __str__(self) -> str:
        details = {"": self.variant, "from ": self.origin, "Python ": self.python, "cuda-compat ": self.compat}
        more = ", ".join(label + value for label, value in details.items() if value)
        build = " from source" if self.from_source else ""
        return f"{self.layer} {self.version or 'auto'}{build}" + (f" ({more})" if more else "")


@dataclass(frozen=True)
class Offer:
    """A release that a source has."""

    layer: str
    origin: str
    version: str
    exact: bool = True  # False: any update of `version` can be had too; with no version, whatever is pinned
    variants: tuple[str, ...] = ()  # kernel modules of a driver, CUDA majors of a library, the variant of a wheel
    python: str = ""
    cxx_runtime: str = ""
    kept: bool = False


@dataclass(frozen=True)
class Host:
    gpus: tuple[str, ...] = ()  # as `hardware.by_text` reads them
    system: str = ""
    arch: str = "x86_64"
    gcc: str = ""
    glibc: str = ""
    kernel: str = ""


@dataclass(frozen=True)
class Request:
    host: Host
    wishes: tuple[Wish, ...]
    waivers: tuple[str, ...] = ()
    # None: judge the versions wherever they come from. Otherwise choose among these, the best source first.
    offers: tuple[Offer, ...] | None = None

    def wishing(self, wishes: list[Wish]) -> Request:
        return replace(self, wishes=tuple(sorted(wishes, key=lambda wish: LAYERS.index(wish.layer))))
