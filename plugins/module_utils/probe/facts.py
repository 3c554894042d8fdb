"""Everything that the probe reads, in one call."""

from __future__ import annotations

import os
from typing import Any

from . import driver, kernel, managed, packages, pci, samples, secure_boot, smi, system, toolkits, workstation
from .machine import Machine


def gather(root: str = "/", timeout: float = 10) -> dict[str, Any]:
    if not os.path.isdir(root):
        raise NotADirectoryError(f"{root} is not a directory.")
    return of(Machine(root, timeout))


def of(machine: Machine) -> dict[str, Any]:
    host, kernels, devices = system.system(machine), kernel.kernel(machine), pci.devices(machine)
    nvidia = driver.driver(machine, kernels)
    could_load = host["own_kernel"] and bool(devices["gpus"]) and not nvidia["loaded"] and not host["wsl"]
    live = smi.query(machine, may_load_module=could_load)
    if any(gpu["virtualization"] == "VGPU" for gpu in live["gpus"]):
        nvidia["owner"] = nvidia["owner"] or "vgpu"
    cuda = toolkits.toolkits(machine)
    return {
        "gpus": _with_live_details(devices["gpus"], live.pop("gpus")),
        "nvswitches": devices["nvswitches"],
        "system": host,
        "kernel": kernels,
        "secure_boot": secure_boot.secure_boot(machine),
        "dkms": kernel.dkms(machine),
        "driver": nvidia,
        "nouveau": driver.nouveau(machine, kernels),
        "nvidia_smi": live,
        "toolkits": cuda,
        "cudnn": toolkits.library(machine, "cudnn", cuda),
        "nccl": toolkits.library(machine, "nccl", cuda),
        "samples": samples.samples(machine),
        "bazel": toolkits.bazel(machine),
        "compilers": system.compilers(machine),
        "packages": packages.packages(machine),
        "workstation": workstation.workstation(machine),
        "managed": managed.managed(machine, host["package_manager"]),
    }


def _with_live_details(gpus: list[dict[str, Any]], answered: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not gpus:
        # Sandboxes and WSL have GPUs but no PCI tree.
        gpus = [
            {"address": gpu["address"], "device_id": gpu["device_id"], "bound_to": None, "boot_display": False}
            for gpu in answered
        ]
    by_address = {gpu["address"]: gpu for gpu in answered}
    return [{**gpu, "live": by_address.get(gpu["address"])} for gpu in gpus]
