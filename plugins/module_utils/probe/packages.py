"""The installed packages that concern the stack, by dpkg or by rpm."""

from __future__ import annotations

import re
from typing import Any

from .machine import Machine, find

NVIDIAS = re.compile(r"nvidia|libcuda|cudnn|nccl|^cuda-|^libnv(?!me)|xnvctrl|^datacenter-gpu|^nvlsm$|^torch7-nv$")
NEIGHBOURS = re.compile(
    r"^linux-(headers|image)-|^kernel[\d.]*(-64k|-uek)?(-core|-devel|-modules-extra)?(-matched)?$|^glx-|^update-glx$"
    r"|^(dkms|apt|gcc|make|perl|openssl|mokutil|infiniband-diags|epel-release)$|versionlock$"
    # What the CUDA samples need.
    r"|^(freeglut3?|libglut|libglu1-mesa|mesa-libGLU|lib[xX](11|i|mu)|libfreeimage)-dev(el)?$"
    r"|^(graphviz|libgomp1?|libquadmath0?)$"
)
# What a driver cannot do without. Documentation is often left out on purpose.
VITAL_FILE = re.compile(r"^/usr/(?:bin/|src/|lib(?:64)?/.*\.so).*$", re.MULTILINE)
RPM_VERSION = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}"
GHOST_FILE = 64


def manager(machine: Machine) -> str | None:
    """Debian has a dnf and EPEL an apt, so the database in use decides."""
    if (status := machine.stat("/var/lib/dpkg/status")) and status.st_size:
        return "apt"
    return next((name for name in ("dnf", "yum") if machine.which(name)), None)


def packages(machine: Machine) -> dict[str, dict[str, Any]]:
    """Each with its `version`, and whether it is `configured` and `intact`. 32-bit ones are NAME:i386 or NAME.i686."""
    return _dpkg(machine) if manager(machine) == "apt" else _rpm(machine)


def _is_relevant(name: str) -> bool:
    return bool(NVIDIAS.search(name) or NEIGHBOURS.search(name))


def _has_its_files(machine: Machine, listing: str) -> bool:
    return machine.has_files("/", ((path, None) for path in VITAL_FILE.findall(listing)))


def _dpkg(machine: Machine) -> dict[str, dict[str, Any]]:
    def listing(name: str, arch: str | None) -> str:
        folder = "/var/lib/dpkg/info"
        return machine.read(f"{folder}/{name}:{arch}.list") or machine.read(f"{folder}/{name}.list") or ""

    found = {}
    for stanza in (machine.read("/var/lib/dpkg/status") or "").split("\n\n"):
        name = stanza.lstrip().partition("\n")[0][len("Package: ") :]
        if not _is_relevant(name):
            continue
        state, arch = find(r"^Status: \S+ \S+ (\S+)", stanza), find(r"^Architecture: (\S+)", stanza)
        if state not in ("not-installed", "config-files"):
            found[f"{name}:i386" if arch == "i386" else name] = {
                "version": find(r"^Version: (\S+)", stanza),
                "configured": state == "installed",
                "intact": not NVIDIAS.search(name) or _has_its_files(machine, listing(name, arch)),
            }
    return found


def _rpm(machine: Machine) -> dict[str, dict[str, Any]]:
    def query(layout: str, *what: str) -> list[str]:
        output = machine.inspect("rpm", "--root", machine.root or "/", "--query", "--queryformat", layout, *what)
        return output.text.splitlines() if output else []

    if not any(map(machine.exists, ("/var/lib/rpm", "/usr/lib/sysimage/rpm"))):
        return {}
    listed = [line.split() for line in query(f"%{{NAME}} {RPM_VERSION} %{{ARCH}}\n", "--all")]
    relevant = [fields for fields in listed if len(fields) == 3 and _is_relevant(fields[0])]
    files: dict[str, list[str]] = {name: [] for name, _, _ in relevant if NVIDIAS.search(name)}
    for line in query("[%{=NAME}\t%{FILEFLAGS}\t%{FILENAMES}\n]", *files) if files else ():
        name, _, rest = line.partition("\t")
        flags, _, path = rest.partition("\t")
        if name in files and not int(flags) & GHOST_FILE:
            files[name].append(path)
    found = {}
    for name, version, arch in relevant:
        state = {
            "version": version,
            "configured": True,
            "intact": _has_its_files(machine, "\n".join(files.get(name, ()))),
        }
        found[f"{name}.i686" if arch == "i686" else name] = state
        if name.startswith("kernel"):
            # Several releases of these are installed side by side.
            found[f"{name}-{version.rpartition(':')[2]}.{arch}"] = state
    return found
