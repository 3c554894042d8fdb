"""Whether the installed libraries hold code that the node's GPUs can run. It takes no GPU."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from glob import glob
from typing import Any

from . import FAILED, NOT_RUN, PASSED, Check, check, device_code
from .device_code import Listing
from .session import Session

# One file for each that has kernels for all the GPUs which it supports; the first pattern that fits counts.
# cuFFT, cuBLASLt, cuSPARSELt and cuDNN's engines compile theirs when they run, or serve only some GPUs on purpose.
NVIDIAS = {
    "cuDNN": ("cudnn_ops", "cudnn_ops_infer", "cudnn"),
    "NCCL": ("nccl",),
    "cuBLAS": ("cublas",),
    "cuRAND": ("curand",),
    "cuSOLVER": ("cusolver",),
    "cuSPARSE": ("cusparse",),
}
# Some wheels carry these among their own, and each has its own choice of GPUs.
BUNDLED = re.compile(r"lib(cu|nccl|nv|magma|torch_cuda_linalg)")
MOST_TRIED = 5
UPX_TRAILER = 64


def toolkit(session: Session) -> Iterator[Check]:
    expected = session.expected
    for layer, title in (("cudnn", "cuDNN"), ("nccl", "NCCL")):
        if expected[layer] and expected["capabilities"]:
            path = _nvidias(title, _files(expected["libraries"]))
            yield _judged(session, f"{layer}-code", {os.path.basename(path): _read(session, path)} if path else {})


def framework(session: Session, wanted: dict[str, Any]) -> Iterator[Check]:
    """Its own kernels are in the largest of its libraries that has any."""
    if not session.expected["capabilities"]:
        return
    name, files = f"{wanted['name']}-code", _files(wanted["own_libraries"])
    own = sorted((path for path in files if not BUNDLED.match(os.path.basename(path))), key=os.path.getsize)
    for path in reversed(own[-MOST_TRIED:]):
        listing = _read(session, _unpacked(session, wanted["name"], path))
        if listing.counts or listing.problem:
            break
    else:
        yield _judged(session, name, {})
        return
    listings, brought = {os.path.basename(path): listing}, [*files, *_files(wanted["cuda_libraries"])]
    for title in NVIDIAS:
        # With one GPU, NCCL has no kernel to start.
        if (found := _nvidias(title, brought)) and (title != "NCCL" or session.expected["has_several_gpus"]):
            listings[title] = _read(session, found)
    yield {**_judged(session, name, listings), **({} if listing.problem else {"code": _as_in_catalog(listing)})}


def _files(patterns: Iterable[str]) -> list[str]:
    found = (path for pattern in patterns for path in sorted(glob(pattern, recursive=True)))
    return list(dict.fromkeys(os.path.realpath(path) for path in found if os.path.isfile(path)))


def _nvidias(title: str, files: list[str]) -> str | None:
    names = (re.compile(rf"lib{stem}(-[0-9a-f]+)?\.so") for stem in NVIDIAS[title])
    return next((path for name in names for path in files if name.match(os.path.basename(path))), None)


def _unpacked(session: Session, framework: str, library: str) -> str:
    """A file in which cuobjdump can find the library's device code."""
    with open(library, "rb") as file:
        file.seek(max(os.path.getsize(library) - UPX_TRAILER, 0))
        if b"UPX!" not in file.read():
            return library
    copy = f"{framework}.fatbin"
    session.shell(shlex.join([f"{framework}-python", "unpack.py", framework, library, copy]))
    return copy


def _read(session: Session, library: str) -> Listing:
    tools = _files(session.expected["cuobjdumps"])
    return device_code.read(session.shell, tools, library, session.expected["capabilities"])


def _judged(session: Session, name: str, listings: dict[str, Listing]) -> Check:
    """Part of a listing can show that code is there, but not that it is missing."""
    having: dict[str, list[str]] = {}
    lacking, unread = [], []
    for title, listing in listings.items():
        for capability in session.expected["capabilities"]:
            if code := listing.best_for(capability):
                kind = "" if code.is_machine_code else " (PTX, which the driver must compile)"
                having.setdefault(f"{code}{kind}", []).append(title)
            elif listing.problem:
                unread.append(f"{title} cannot be read: {listing.problem}")
            elif listing.counts:
                there = " ".join(map(str, listing.codes()))
                lacking.append(f"{title} has no code for compute capability {capability}, only {there}")
    if lacking:
        return check(name, FAILED, "; ".join(lacking))
    if unread or not having:
        return check(name, NOT_RUN, unread[0] if unread else "no library with device code was found")
    found = (f"{code} in {', '.join(dict.fromkeys(titles))}" for code, titles in having.items())
    return check(name, PASSED, "; ".join(found))


def _as_in_catalog(listing: Listing) -> dict[str, list[str]]:
    def capabilities(is_machine_code: bool) -> list[str]:
        found = {code.capability for code in listing.codes() if code.is_machine_code == is_machine_code}
        return [f"{major}.{minor}" for major, minor in sorted(found)]

    return {"sass": capabilities(True), "ptx": capabilities(False)}
