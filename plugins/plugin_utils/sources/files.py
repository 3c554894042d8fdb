"""NVIDIA's and Bazel's files in a directory on the controller, recognised by the names that their makers give them."""

from __future__ import annotations

import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from .. import hashes
from ..errors import InputError
from ..request import Host
from ..versions import order
from . import contents

RUNFILE, PATCH, PACKAGE, REPOSITORY, ARCHIVE = "runfile", "patch", "package", "repository", "archive"
PROGRAM = "program"
ARM = ("aarch64", "arm64", "sbsa", "aarch64sbsa")
DEB_SYSTEMS = ("debian", "ubuntu")

FIELDS = {
    "arch": r"(?P<arch>x86_64|amd64|x64|aarch64sbsa|aarch64|arm64|sbsa)",
    "version": r"(?P<version>\d+(?:\.\d+)*)",
    "cuda": r"(?P<cuda>\d+(?:\.\d+)?)",
    "system": r"(?P<system>[a-z]+\d+)",
    # NVIDIA's site has served these with a hyphen for the dot, and with no ending at all.
    "run": r"(?:[.-]run)?",
    "kind": r"(?:[.-](?P<kind>deb|rpm))?",
    "tar": r"\.(?:tgz|txz|tar\.gz|tar\.xz|solitairetheme8)",
}
# The first that fits a name says what the file is.
NAMES = [
    (layer, form, re.compile(pattern.format(**FIELDS)))
    for layer, form, pattern in (
        ("driver", RUNFILE, r"NVIDIA-Linux-{arch}-{version}(?:-no-compat32)?\.run"),
        ("driver", REPOSITORY, r"nvidia-(?:diag-)?driver-local-repo-{system}[-_]{version}[-_].*?[._]{arch}{kind}"),
        ("cuda", PATCH, r"cuda_(?P<version>(?P<cuda>\d+\.\d+)\.\d+\.\d+)_linux{run}"),
        ("cuda", PATCH, r"cuda_(?P<version>(?P<cuda>10\.2)\.\d)_linux{run}"),
        ("cuda", RUNFILE, r"cuda_(?P<version>\d+\.\d+\.\d+)(?:_[\d.]+)?_linux(?:_{arch})?{run}"),
        ("cuda", REPOSITORY, r"cuda-repo-{system}-\d+-\d+-local(?:-ga2)?[-_]{version}[-_].*?[._]{arch}{kind}"),
        (
            "cudnn",
            PACKAGE,
            r"(?P<package>libcudnn\d+(?:-dev|-devel|-headers)?-cuda-(?P<cuda>\d+))[-_]"
            r"(?P<release>{version}-\d+)[._]{arch}{kind}",
        ),
        (
            "cudnn",
            PACKAGE,
            r"(?P<package>libcudnn\d+(?:-dev|-devel|-doc|-samples)?)[-_]"
            r"(?P<release>{version}-\d+[+.]cuda{cuda})[._]{arch}{kind}",
        ),
        ("cudnn", REPOSITORY, r"cudnn-local-repo-{system}-{version}[-_].*?[._]{arch}{kind}"),
        ("cudnn", ARCHIVE, r"cudnn-{cuda}-linux-{arch}-v{version}(?:-ga|-prod)?{tar}"),
        ("cudnn", ARCHIVE, r"cudnn-linux-{arch}-{version}_cuda{cuda}-archive{tar}"),
        (
            "nccl",
            PACKAGE,
            r"(?P<package>libnccl(?:2|-dev|-devel)?)[-_](?P<release>{version}-\d+\+cuda{cuda})[._]{arch}{kind}",
        ),
        ("nccl", REPOSITORY, r"nccl-(?:local-)?repo-{system}-{version}(?:-ga)?-cuda{cuda}[-_].*?[._]{arch}{kind}"),
        ("nccl", ARCHIVE, r"nccl_{version}-\d+\+cuda{cuda}_{arch}{tar}"),
        (
            "torch7",
            PACKAGE,
            r"(?P<package>torch7-nv|libnccl1)_(?P<release>{version}-\d+\+cuda{cuda})_{arch}{kind}",
        ),
        ("bazel", PROGRAM, r"bazel-(?P<version>\d+\.\d+\.\d+)-linux-{arch}"),
        ("bazel", PROGRAM, r"bazel-(?P<version>\d+\.\d+\.\d+)-installer-linux-{arch}\.sh"),
    )
]


@dataclass(frozen=True)
class LocalFile:
    path: Path
    layer: str
    form: str
    version: str
    cuda: str = ""  # the major or series that it is built for
    arch: str = "x86_64"
    system: str = ""  # of a repository package, as NVIDIA spells it: ubuntu2204
    name: str = ""  # as its makers give it, which `path` may not
    kind: str = ""  # deb or rpm
    package: str = ""  # the name and the version that the package manager knows a single package by
    release: str = ""


def listed(folder: str, host: Host) -> list[LocalFile]:
    """The files that a host can use, the newest first."""
    usable = [each for each in recognised(folder) if not obstacle(each, host)]
    # Of several copies the largest, since a download is repeated when it broke off.
    by_size = sorted(usable, key=lambda each: (each.path.stat().st_size, each.path.name == each.name))
    found = map(_completed, {each.name: each for each in by_size}.values())
    return sorted(found, key=lambda each: (order(each.version), each.name), reverse=True)


def recognised(folder: str) -> list[LocalFile]:
    if not folder:
        return []
    try:
        paths = sorted(Path(folder).expanduser().absolute().iterdir())
    except OSError as error:
        raise InputError(f"gpuready_files: cannot read the directory {folder}: {error.strerror}.") from error
    return [file for path in paths if (file := recognise(path)) and path.is_file()]


def recognise(path: Path) -> LocalFile | None:
    # Browsers number a second copy, before or inside the ending, and mangle `+`. wget numbers it after the ending.
    name = re.sub(r" ?\(\d+\)|(?<=\.(?:deb|rpm|run|tgz|txz))\.\d+$|(?<=\.xz|\.sh|_64)\.\d+$", "", unquote(path.name))
    name = name.replace(" cuda", "+cuda")
    for layer, form, pattern in NAMES:
        if match := pattern.fullmatch(name):
            fields = {key: value for key, value in match.groupdict().items() if value}
            fields["arch"] = "aarch64" if fields.get("arch") in ARM else "x86_64"
            if form in (PACKAGE, REPOSITORY):
                fields.setdefault("kind", "deb" if name.endswith(("amd64", "arm64")) else "rpm")
                name = f"{re.sub('[.-](deb|rpm)$', '', name)}.{fields['kind']}"
            elif form in (RUNFILE, PATCH):
                name = f"{re.sub('[.-]run$', '', name)}.run"
            return LocalFile(path, layer, form, name=name, **fields)
    return None


def obstacle(file: LocalFile, host: Host) -> str:
    """Why a host cannot use a file."""
    if file.arch != host.arch:
        return f"is for {file.arch}"
    if file.kind and file.kind != package_kind(host):
        return f"is not a {package_kind(host)} package"
    # The libraries' packages need nothing of the system that they are named for.
    if file.layer in ("driver", "cuda") and file.system not in ("", host.system.replace(".", "")):
        return f"is for {file.system}"
    return ""


def package_kind(host: Host) -> str:
    return "deb" if host.system.startswith(DEB_SYSTEMS) else "rpm"


def sha256(file: LocalFile) -> str:
    """The hash of a file that is whole. Any other is refused here, before a node has been changed."""
    try:
        if file.form != PROGRAM:
            contents.check(file.path, file.kind or ("archive" if file.form == ARCHIVE else "runfile"))
        elif not zipfile.is_zipfile(file.path):
            # Bazel's binary and its installer both end in a zip archive.
            raise contents.DamageError("it is cut short, or is not Bazel")
        return hashes.sha256(file.path)
    except contents.DamageError as error:
        raise InputError(f"{file.path} cannot be used: {error}. Download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {file.path}: {error.strerror}.") from error


def _completed(file: LocalFile) -> LocalFile:
    """Some of cuDNN's names leave out the end of its version, or the CUDA that it is built for."""
    if file.layer == "cudnn" and file.form == ARCHIVE and file.version.count(".") < 2:
        return replace(file, version=contents.cudnn_version(file.path) or file.version)
    if file.layer == "cudnn" and file.form == REPOSITORY:
        inside = filter(None, map(recognise, contents.packed_files(file.path)))
        builds = {each.cuda for each in inside}
        return replace(file, cuda=builds.pop()) if len(builds) == 1 else file
    return file
