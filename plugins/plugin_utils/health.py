"""What the facts alone say: whether a reboot is due, whether the GPUs answer, and what verification must find."""

from __future__ import annotations

from typing import Any

from ..module_utils import layout
from ..module_utils.checks import FAILED, NOT_RUN, PASSED, PENDING, check
from ..module_utils.probe.system import LIBRARY_FOLDERS
from . import benchmark, recipes
from .diff import samples
from .node import Node
from .parts import ADOPTED, Bazel, Build, Cuda, Gpu, Part, Wheel
from .rules.gpu import nvcc_target
from .settings import Settings
from .solver import Stack
from .versions import below, first, leading, major

FIRST_CMAKE = "3.18"
FIRST_WITH_KERAS = "1.4"


def is_held_by_nouveau(node: Node) -> bool:
    return bool(node.facts["nouveau"]["loaded"]) and any(gpu["bound_to"] not in (None, "nvidia") for gpu in node.gpus)


def reboot_reasons(node: Node, driver: str | None) -> list[str]:
    """Why only a reboot will bring up a driver, once that is what the next boot has."""
    facts = node.facts
    kernel, loaded = facts["kernel"], facts["driver"]["loaded"]
    if not driver or not facts["system"]["own_kernel"] or not node.gpus or facts["driver"]["owner"]:
        return []
    if loaded == driver:
        return ["the loaded module is from before its last change"] * node.managed["stale_module"]
    if loaded:
        return [f"driver {loaded} is loaded and {driver} is installed"]
    if is_held_by_nouveau(node):
        return [f"{facts['nouveau']['loaded'][0]} holds the GPU"]
    running = kernel["installed"].get(kernel["running"], {}).get("module") or {}
    if kernel["running"] != kernel["next_boot"] and running.get("version") != driver:
        return [f"the module is built for {kernel['next_boot']} and {kernel['running']} is running"]
    return []


def state_checks(node: Node, stack: Stack, waiting_for: str) -> list[dict[str, str]]:
    """`waiting_for` is what has to happen before the GPUs can answer, if anything."""
    facts, driver = node.facts, stack.get("driver")
    is_elsewhere = facts["driver"]["owner"] or (
        driver and driver.origin == ADOPTED and not facts["system"]["own_kernel"]
    )
    checks = [_module_fits(facts)] if driver and facts["kernel"]["next_boot"] and not is_elsewhere else []
    return [*checks, _gpus_answer(node, stack, waiting_for)]


def _module_fits(facts: dict[str, Any]) -> dict[str, str]:
    module, libraries = facts["driver"]["next_boot"], facts["driver"]["installed"]
    detail = f"{facts['kernel']['next_boot']} has " + (f"module {module}" if module else "no NVIDIA module")
    if module and module == libraries:
        return check("module", PASSED, detail)
    return check("module", FAILED, f"{detail}; libcuda is {libraries or 'missing'}")


def _gpus_answer(node: Node, stack: Stack, waiting_for: str) -> dict[str, str]:
    facts = node.facts
    silent = [gpu["address"] for gpu in node.gpus if not gpu["live"]]
    if node.gpus and not silent:
        return check("gpu", PASSED, f"{len(node.gpus)} answering, with driver {facts['nvidia_smi']['driver']}")
    if waiting_for:
        return check("gpu", PENDING, f"it waits for {waiting_for}")
    if not node.gpus:
        return check("gpu", NOT_RUN, "the node has none of the GPUs that it is prepared for")
    if not facts["system"]["own_kernel"]:
        return check("gpu", NOT_RUN, "no GPU answers, and the node has no kernel of its own")
    if facts["driver"]["owner"] == "gpu-operator" and facts["nvidia_smi"]["state"] == "absent":
        return check("gpu", NOT_RUN, "the GPU Operator gives its driver to containers alone")
    if "driver" not in stack:
        return check("gpu", NOT_RUN, "the node has no driver, and none is asked for")
    cause = facts["nvidia_smi"]["error"] or f"nvidia-smi does not list {', '.join(silent)}"
    return check("gpu", FAILED, f"{cause}; `gpuready doctor` looks for the cause")


def expected(
    node: Node, stack: Stack, givens: list[Part], answering: dict[str, str], settings: Settings
) -> dict[str, Any]:
    """The arguments of gpu_verify."""
    gpus = [part for part in givens if isinstance(part, Gpu) and part.version]
    cuda, bazel = stack.get("cuda"), stack.get("bazel")
    foreign = node.foreign_toolkit() if cuda and cuda.origin == ADOPTED else None
    toolkit = foreign["path"] if foreign else layout.DEFAULT_TOOLKIT
    cmake = node.facts["compilers"].get("cmake", {}).get("version")
    obstacle = (
        {**answering, "status": NOT_RUN, "detail": "no GPU answers"} if answering["status"] == FAILED else answering
    )
    return {
        **{layer: stack[layer].shown if layer in stack else None for layer in ("cuda", "cudnn", "nccl", "bazel")},
        "nvcc": f"{toolkit}/bin/nvcc" if foreign else "nvcc",
        "old_cmake": cmake if cmake and below(cmake, FIRST_CMAKE) else None,
        "cupti": not foreign,
        "targets": sorted({nvcc_target(node.catalog, gpu, cuda) for gpu in gpus}) if isinstance(cuda, Cuda) else [],
        "capabilities": sorted({gpu.version for gpu in gpus}),
        "has_several_gpus": len(node.gpus) != 1,
        # Those that wheels bring come first, as they tend to be newer.
        "cuobjdumps": [f"{_packages_of('*')}/triton/*/*/bin/cuobjdump", f"{toolkit}/bin/cuobjdump"],
        "libraries": [
            f"{folder}/lib{layer}*.so.{major(stack[layer].version)}"
            for layer in sorted(stack.keys() & {"cudnn", "nccl"})
            for folder in (f"{toolkit}/lib64", *LIBRARY_FOLDERS)
        ],
        "bazel_needs_registry": isinstance(bazel, Bazel) and bazel.needs_registry,
        "samples": samples.tree(node, cuda) if settings.samples and cuda else None,
        "frameworks": [_framework(part, settings) for part in stack.values() if isinstance(part, Wheel | Build)],
        "keras": _home_of_keras(stack),
        "benchmark": benchmark.wanted(settings, stack),
        "no_gpu": None if answering["status"] == PASSED else obstacle,
    }


def _packages_of(framework: str) -> str:
    return f"{layout.ENVIRONMENTS}/{framework}/lib/python*/site-packages"


def _framework(part: Wheel | Build, settings: Settings) -> dict[str, Any]:
    """Its libraries are given as patterns. A source build says the version of its ref, which may be any."""
    packages = _packages_of(part.name)
    if settings.details_of(part.name).from_package:
        own = [f"{folder}/libTHC.so*" for folder in LIBRARY_FOLDERS]
    elif part.name == "torch7":
        own = [f"{layout.ENVIRONMENTS}/torch7/build/tree/lib/libTHC.so*"]
    else:
        own = [f"{packages}/{part.name}*/**/*.so*"]
    runtime = recipes.runtime(part) if isinstance(part, Wheel) else None
    return {
        "name": part.name,
        "version": first(leading(part.version), 3) if isinstance(part, Wheel) else None,
        "own_libraries": own,
        "cuda_libraries": [f"{packages}/nvidia/*/lib/*.so*", *([f"{runtime.prefix}/lib/*.so*"] if runtime else [])],
    }


def _home_of_keras(stack: Stack) -> str | None:
    if "keras" in stack:
        return "keras"
    return "tensorflow" if "tensorflow" in stack and not below(stack["tensorflow"].version, FIRST_WITH_KERAS) else None
