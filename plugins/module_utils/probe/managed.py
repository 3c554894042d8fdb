"""The real state of what gpuready installs."""

from __future__ import annotations

import os
import re
from typing import Any

from .. import bazel_binaries, environments, layout, prefixes, records
from ..builds import store
from ..packages import holds
from ..pieces import record, state
from .machine import Machine

LONGEST_FILE = 10_000
IN_ENVIRONMENTS = (
    *("launcher", environments.KERNEL),
    *(f"lib/python*/site-packages/{environments.STARTUP}.{suffix}" for suffix in ("py", "pth")),
)
PROGRAMS = ("bazel", "bazel-[0-9]*", "*-python", "th", "torch7-*")


def managed(machine: Machine, package_manager: str | None) -> dict[str, Any]:
    homes = [os.path.dirname(path) for path in machine.glob(layout.HOME, "*/conda-meta")]
    toolkits = {home: layout.toolkit(home.rpartition("-")[2]) for home in homes if "/cuda-" in home}
    envs = machine.glob(layout.ENVIRONMENTS)
    files = [
        *(layout.BLACKLIST, layout.LOGIN_SCRIPT, layout.LOADER_CONFIG, *layout.DRIVER_FILES, layout.NO_DKMS_BUILDS),
        *(f"{toolkit}/bin/{name}" for toolkit in toolkits.values() for name in prefixes.WRITTEN_BY_ROLE),
        *layout.WORKSTATION_FILES,
        *machine.glob(layout.HOME, "*/launcher"),
        *(path for pattern in IN_ENVIRONMENTS for path in machine.glob(layout.ENVIRONMENTS, f"*-*/{pattern}")),
    ]
    links = [
        *(layout.DEFAULT_TOOLKIT, *envs),
        *(path for pattern in PROGRAMS for path in machine.glob(layout.LAUNCHERS, pattern)),
        *machine.glob(layout.KERNELS, "gpuready-*"),
        *(path for toolkit in toolkits.values() for path in machine.glob(toolkit, "extras/CUPTI/*")),
    ]
    return {
        "prefixes": {home: prefixes.describe(machine, home, toolkits.get(home)) for home in homes},
        "environments": {path: environments.describe(machine, path) for path in envs if not machine.link(path)},
        "files": {path: machine.read(path, limit=LONGEST_FILE) for path in files if machine.exists(path)},
        # An empty target: something other than a link is in that place.
        "links": {path: machine.link(path) or "" for path in links if machine.link(path) or machine.exists(path)},
        "builds": store.describe(machine),
        "loader_cache": _loader_cache(machine),
        "unverified": machine.exists(layout.UNVERIFIED),
        "stale_module": machine.exists(layout.STALE_MODULE),
        "held": holds.read(machine, package_manager),
        "leftovers": [path for path in (layout.HOME, layout.STATE) if machine.exists(path)],
        **_records(machine),
    }


def _records(machine: Machine) -> dict[str, Any]:
    """A record that cannot be read stops a plan, but not the reading of everything else."""
    problems = []

    def read(path: str) -> dict[str, Any]:
        try:
            return records.read(machine, path)
        except records.RecordError as error:
            problems.append(str(error))
            return {}

    def piece(path: str) -> dict[str, Any] | None:
        try:
            return state.describe(machine, record.read(machine, path))
        except records.RecordError as error:
            problems.append(str(error))
            return None

    manifests = machine.glob(layout.DRIVERS, f"*/{layout.DRIVER_MANIFEST}")
    releases = machine.glob(layout.HOME, f"bazel-*/{bazel_binaries.RECORD}")
    return {
        "added_packages": sorted(read(layout.ADDED_PACKAGES).get("packages", ())),
        "stacks": read(layout.EARLIER_STACKS).get("stacks", []),
        "drivers": {os.path.dirname(path): manifest for path in manifests if (manifest := read(path))},
        "mig_to_restore": bool(read(layout.MIG_LAYOUT)),
        "pieces": list(filter(None, map(piece, machine.glob(record.FOLDER, "*.json")))),
        "bazel_binaries": {
            os.path.dirname(path): bazel_binaries.describe(machine, path, read(path)) for path in releases
        },
        "unreadable": problems,
    }


def _loader_cache(machine: Machine) -> list[str]:
    pattern = re.escape(layout.DEFAULT_TOOLKIT.encode()) + rb"-[\d.]+/lib64/lib(?:cudart|cudnn|nccl)\.so\.\d+"
    return sorted({path.decode() for path in re.findall(pattern, machine.read_bytes("/etc/ld.so.cache") or b"")})
