"""The NVIDIA driver and nouveau: what is loaded, what is installed and what the next boot will give."""

from __future__ import annotations

import re
from typing import Any

from .. import layout
from .initramfs import initramfs
from .machine import Machine, find
from .services import services
from .system import LIBRARY_FOLDERS, is_wsl
from .users import users

OPEN_SOURCE_DRIVERS = ("nouveau", "nova_core")
MODPROBE_FOLDERS = ("/etc/modprobe.d", "/usr/lib/modprobe.d")
INSTALLER_LOG = "/var/lib/nvidia/log"


def driver(machine: Machine, kernel: dict[str, Any]) -> dict[str, Any]:
    next_module = kernel["installed"].get(kernel["next_boot"], {}).get("module") or {}
    loaded = loaded_version(machine)
    daemons = services(machine, layout.SERVICES, could_run=bool(loaded))
    return {
        "loaded": loaded,
        "installed": _library_version(machine),
        "next_boot": next_module.get("version"),
        "kernel_module": next_module.get("kernel_module") or loaded_kind(machine),
        "uvm_loaded": any(machine.glob("/sys/module", "nvidia*_uvm")),
        "owner": _owner(machine),
        "runfile": runfile_version(machine),
        "users": users(machine) if loaded else [],
        "services": daemons,
        "persistence": {
            "enabled": daemons[layout.PERSISTENCE]["enabled"] or daemons[layout.OWN_PERSISTENCE]["enabled"],
            "running": machine.exists("/run/nvidia-persistenced/socket"),
        },
    }


def loaded_version(machine: Machine) -> str | None:
    banner = machine.line("/proc/driver/nvidia/version").partition("\n")[0]
    return find(r"\s(\d+(?:\.\d+)+)\s", banner) or machine.line("/sys/module/nvidia/version") or None


def loaded_kind(machine: Machine) -> str | None:
    banner = machine.line("/proc/driver/nvidia/version")
    return ("open" if "Open Kernel Module" in banner else "proprietary") if banner else None


def runfile_version(machine: Machine) -> str | None:
    """nvidia-installer starts its list of what it has put in place with the version."""
    if not machine.which("nvidia-uninstall"):
        return None
    return find(r"\A(?:.*\()?(\d{3}(?:\.\d+)+)", machine.read(INSTALLER_LOG, limit=200))


def _owner(machine: Machine) -> str | None:
    """Who, other than the node's administrator, decides on the driver."""
    if is_wsl(machine):
        return "wsl"
    if machine.exists("/run/nvidia/driver/usr/bin"):
        return "gpu-operator"
    return "vgpu" if machine.which("nvidia-gridd") or machine.which("nvidia-vgpu-mgr") else None


def _library_version(machine: Machine) -> str | None:
    for folder in LIBRARY_FOLDERS:
        library = f"{folder}/libcuda.so.1"
        if machine.exists(library):
            return find(r"libcuda\.so\.(\d+(?:\.\d+)+)$", machine.resolve(library))
    return None


def nouveau(machine: Machine, kernel: dict[str, Any]) -> dict[str, Any]:
    settings = "\n".join(
        machine.read(path) or "" for folder in MODPROBE_FOLDERS for path in machine.glob(folder, "*.conf")
    )
    blacklisted = {name.replace("-", "_") for name in re.findall(r"^\s*blacklist\s+(\S+)", settings, re.MULTILINE)}
    return {
        "loaded": [name for name in OPEN_SOURCE_DRIVERS if machine.exists(f"/sys/module/{name}")],
        "blacklisted": [name for name in OPEN_SOURCE_DRIVERS if name in blacklisted],
        "initramfs": initramfs(machine, kernel),
    }
