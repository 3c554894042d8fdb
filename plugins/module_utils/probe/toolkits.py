"""CUDA toolkits, cuDNN, NCCL and Bazel, whoever installed them."""

from __future__ import annotations

import zipfile
from typing import Any

from .. import layout
from ..pieces import record
from .machine import Machine, find

HEADER_FOLDERS = ("/usr/include", "/usr/include/x86_64-linux-gnu", "/usr/include/aarch64-linux-gnu")
HEADERS = {"cudnn": ("cudnn_version.h", "cudnn.h"), "nccl": ("nccl.h",)}
VERSION_MACROS = {
    "cudnn": ("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"),
    "nccl": ("NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"),
}


def toolkits(machine: Machine) -> list[dict[str, Any]]:
    # Debian's nvidia-cuda-toolkit is installed straight into /usr.
    candidates = [*machine.glob("/usr/local", "cuda*"), "/opt/cuda", "/usr"]
    folders = dict.fromkeys(machine.resolve(path) for path in candidates if machine.exists(f"{path}/bin/nvcc"))
    return [
        {
            "path": folder,
            "version": _toolkit_version(machine, folder),
            "default": folder == machine.resolve(layout.DEFAULT_TOOLKIT),
            "managed": _is_managed(machine, folder),
            "cupti": any(machine.exists(f"{folder}/{sub}/cupti.h") for sub in ("include", "extras/CUPTI/include")),
        }
        for folder in folders
    ]


def _is_managed(machine: Machine, folder: str) -> bool:
    series = folder.rpartition("-")[2]
    is_recorded = folder == layout.toolkit(series) and machine.glob(record.FOLDER, f"cuda-*-for-{series}.json")
    return bool(is_recorded) or layout.HOME in (machine.read(f"{folder}/bin/nvcc", limit=1000) or "")


def _toolkit_version(machine: Machine, folder: str) -> str | None:
    """Major.minor. Which of these a toolkit has depends on its age and on how it was packaged."""
    code = find(r"^#define CUDA_VERSION (\d+)", machine.read(f"{folder}/include/cuda.h"))
    if code:
        return f"{int(code) // 1000}.{int(code) % 1000 // 10}"
    noted = find(r'(?:"version" *: *"|CUDA Version )(\d+\.\d+)', _first(machine, folder, "version.json", "version.txt"))
    output = None if noted else machine.run(f"{folder}/bin/nvcc", "--version")
    return noted or find(r"release (\d+\.\d+)", output.text if output else None)


def _first(machine: Machine, folder: str, *names: str) -> str | None:
    return next(filter(None, (machine.read(f"{folder}/{name}") for name in names)), None)


def library(machine: Machine, name: str, known: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each copy of cuDNN or NCCL, with the toolkit it lies in, or None for the system's folders."""
    places: dict[str, str | None] = {f"{toolkit['path']}/include": toolkit["path"] for toolkit in known}
    places.update(dict.fromkeys(HEADER_FOLDERS))
    found = []
    for folder, toolkit in places.items():
        if version := header_version(name, _first(machine, folder, *HEADERS[name])):
            is_link = any(machine.link(f"{folder}/{header}") for header in HEADERS[name])
            found.append({"version": version, "headers": folder, "toolkit": toolkit, "is_link": is_link})
    return found


def header_version(name: str, header: str | None) -> str | None:
    numbers = [find(rf"^#define {macro}\s+(\d+)", header) for macro in VERSION_MACROS[name]]
    return ".".join(map(str, numbers)) if all(numbers) else None


def bazel(machine: Machine) -> dict[str, Any] | None:
    """Read from files. Running `bazel` may be running Bazelisk, which downloads."""
    path = machine.which("bazel")
    if not path:
        return None
    real = machine.resolve(path)
    if real.startswith(machine.resolve(layout.HOME) + "/"):
        return {"path": path, "version": find(r"/bazel-([\d.]+)[-/]", real), "managed": True}
    # A Bazel binary is also a zip archive. Installers put a wrapper script in front of it.
    binary = f"{real}-real" if machine.exists(f"{real}-real") else real
    try:
        with zipfile.ZipFile(machine.local(binary)) as archive:
            version = find(r"^(\d[\d.]*)", archive.read("build-label.txt").decode(errors="replace"))
    except (OSError, KeyError, zipfile.BadZipFile):
        version = None
    return {"path": path, "version": version, "managed": False}
