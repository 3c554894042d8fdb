"""What a framework says of its build. The mechanism that runs it is the same for all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

WHEEL, TREE = "wheel", "tree"


@dataclass(frozen=True)
class Inputs:
    """All that decides what is built, but for the source and the GPUs. Plain data; an empty version is none."""

    name: str
    version: str
    python: str
    arch: str
    system: str  # as the catalog names it, such as ubuntu16.04
    cuda: str
    cudnn: str
    nccl: str
    toolkit: str  # has bin/nvcc, and cuDNN and NCCL in include and lib64
    cc: str  # one that nvcc accepts
    cxx: str
    bazel: str
    bazel_command: str
    is_hermetic: bool
    options: Mapping[str, str]  # the user's, which overrule the recipe's


@dataclass(frozen=True)
class Workshop:
    """Where and for which GPUs one build runs."""

    capabilities: Sequence[str]  # such as 6.1, each one that this nvcc knows, the lowest first
    jobs: int
    memory_mb: int
    tree: str  # the source, and where steps start
    scratch: str  # kept when a build is picked up again, and deleted after it
    output: str  # a WHEEL recipe leaves its one wheel here
    prefix: str  # a TREE recipe installs here, which is where the nodes will have it
    python: str  # in an environment with `Needs.requirements`, whose bin is first on the path
    github: str  # stands for https://github.com
    bazel_cache: str  # a directory or a URL


@dataclass(frozen=True)
class Step:
    """Run without a shell by an unprivileged user, with nothing to read. It must bear being run again."""

    title: str
    argv: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    folder: str = ""  # within the tree
    files: Mapping[str, str] = field(default_factory=dict)  # written first, by their paths from that folder


@dataclass(frozen=True)
class Needs:
    disk_gb: int
    memory_per_job_mb: int
    # By package manager. Every node that gets the result gets `to_run`; only one that builds gets `to_build`.
    to_build: Mapping[str, Sequence[str]] = field(default_factory=dict)
    to_run: Mapping[str, Sequence[str]] = field(default_factory=dict)
    requirements: Sequence[str] = ()  # of the build's Python


class Recipe:
    repository: str  # as OWNER/NAME on GitHub
    has_submodules: ClassVar[bool] = False
    artifact: ClassVar[str] = WHEEL
    programs: ClassVar[Sequence[str]] = ()  # paths within a TREE, which users get on their path

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs

    def ref(self) -> str:
        """The release's tag or branch."""
        raise NotImplementedError

    def needs(self) -> Needs:
        raise NotImplementedError

    def steps(self, shop: Workshop) -> list[Step]:
        """Never for the builder's own processor alone, since other nodes may get the result."""
        raise NotImplementedError
