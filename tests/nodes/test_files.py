"""NVIDIA's files on the controller: their names, and the check that they are whole."""

import io
import struct
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpuready.stack.plugins.module_utils import archives
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Host
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources import files

UBUNTU = Host(system="ubuntu22.04")
HEADER = b"#define CUDNN_MAJOR 7\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 4\n"
CUDNN = [
    ("cuda/include/cudnn.h", HEADER),
    ("cuda/lib64/libcudnn.so.7", b"x"),
    ("cuda/lib64/libcudnn.so", "libcudnn.so.7"),
]


def tarball(path, members, mode="w:gz"):
    """Bytes are a file's content, and text is a link's target."""
    with tarfile.open(path, mode) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return path


def deb(path, listing=""):
    (control := path.parent / "tree/DEBIAN").mkdir(parents=True, mode=0o755)
    (control / "control").write_text("Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n")
    (control / "md5sums").write_text(listing)
    subprocess.run(["dpkg-deb", "-Zxz", "--build", control.parent, path], check=True, capture_output=True)
    return path


def rpm(path):
    """A lead, and a signature header that holds only the size of the rest."""
    signature = struct.pack(">4s4xIIIIIII4x", b"\x8e\xad\xe8\x01", 1, 4, 1000, 4, 0, 1, 500)
    path.write_bytes(b"\xed\xab\xee\xdb".ljust(96, b"\0") + signature + b"x" * 500)
    return path


def runfile(path):
    path.write_bytes(b'#!/bin/sh\nfilesizes="500"\noffset=`head -n 3 "$0" | wc -c`\n' + b"x" * 500)
    return path


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("NVIDIA-Linux-x86_64-550.54.15.run", "driver runfile 550.54.15"),
        ("nvidia-driver-local-repo-ubuntu2404-550.127.08_1.0-1_amd64.deb", "driver repository 550.127.08"),
        ("nvidia-driver-local-repo-rhel8-515.65.01-1.0-1.x86_64.rpm", "driver repository 515.65.01"),
        ("cuda_7.5.18_linux.run", "cuda runfile 7.5.18"),
        ("cuda_8.0.61_375.26_linux-run", "cuda runfile 8.0.61"),
        ("cuda_9.2.88_396.26_linux", "cuda runfile 9.2.88"),
        ("cuda_13.4.1_linux_sbsa.run", "cuda runfile 13.4.1"),
        ("cuda_9.0.176.4_linux.run", "cuda patch 9.0.176.4 9.0"),
        ("cuda_10.2.2_linux.run", "cuda patch 10.2.2 10.2"),
        ("cuda-repo-ubuntu1604-8-0-local-ga2_8.0.61-1_amd64-deb", "cuda repository 8.0.61"),
        ("cuda-repo-ubuntu2204-12-4-local_12.4.1-550.54.15-1_amd64.deb", "cuda repository 12.4.1"),
        ("cuda-repo-rhel9-12-4-local-12.4.1_550.54.15-1.x86_64.rpm", "cuda repository 12.4.1"),
        ("libcudnn7-dev_7.1.4.18-1+cuda9.0_amd64.deb", "cudnn package 7.1.4.18 9.0"),
        ("libcudnn8-devel-8.9.7.29-1.cuda12.2.x86_64.rpm", "cudnn package 8.9.7.29 12.2"),
        ("libcudnn9-headers-cuda-12_9.10.2.21-1_arm64.deb", "cudnn package 9.10.2.21 12"),
        ("cudnn-local-repo-rhel9-9.3.0-1.0-1.x86_64.rpm", "cudnn repository 9.3.0"),
        ("cudnn-8.0-linux-x64-v5.0-ga.tgz", "cudnn archive 5.0 8.0"),
        ("cudnn-linux-x86_64-8.9.2.26_cuda11-archive.tar (2).xz", "cudnn archive 8.9.2.26 11"),
        ("nccl-repo-ubuntu1604-2.2.13-ga-cuda9.0_1-1_amd64.deb", "nccl repository 2.2.13 9.0"),
        ("nccl-local-repo-rhel9-2.26.5-cuda12.9-1.0-1.x86_64.rpm", "nccl repository 2.26.5 12.9"),
        ("libnccl2_2.26.5-1 cuda12.9_amd64.deb.1", "nccl package 2.26.5 12.9"),
        ("nccl_2.2.13-1%2Bcuda9.0_x86_64(1).txz", "nccl archive 2.2.13 9.0"),
        ("libcudnn7-doc_7.1.4.18-1+cuda9.0_amd64.deb", "cudnn package 7.1.4.18 9.0"),
        ("bazel-6.5.0-linux-arm64", "bazel program 6.5.0"),
        ("bazel-6.5.0-linux-x86_64.sha256", None),
        ("cuda-repo-ubuntu1404_7.5-18_amd64.deb", None),
        ("cuda_12.4.1_550.54.15_linux.run.crdownload", None),
        ("cuda_11.2.2_460.32.03_linux_ppc64le.run", None),
    ],
)
def test_a_file_is_known_by_its_name(name, meaning):
    file = files.recognise(Path(name))
    assert (file and f"{file.layer} {file.form} {file.version} {file.cuda}".strip()) == meaning


def test_of_a_browsers_copies_the_largest_is_used_under_nvidias_name(tmp_path):
    name = "libcudnn7_7.1.4.18-1+cuda9.0_amd64.deb"
    (tmp_path / name).write_text("cut")
    (copy := tmp_path / "libcudnn7_7.1.4.18-1%2Bcuda9.0_amd64 (1).deb").write_text("whole")
    assert [(file.path, file.name) for file in files.listed(str(tmp_path), UBUNTU)] == [(copy, name)]


def test_a_host_gets_only_its_own_architecture_format_and_system(tmp_path):
    for name in (
        "cuda_12.4.1_550.54.15_linux_sbsa.run",
        "libnccl-2.26.5-1+cuda12.9.x86_64.rpm",
        "cuda-repo-debian12-12-4-local_12.4.1-550.54.15-1_amd64.deb",
    ):
        (tmp_path / name).touch()
    hosts = (UBUNTU, replace(UBUNTU, arch="aarch64"), Host(system="rhel9"), Host(system="debian12"))
    forms = [[file.form for file in files.listed(str(tmp_path), host)] for host in hosts]
    assert forms == [[], ["runfile"], ["package"], ["repository"]]


def test_what_cudnns_names_leave_out_is_read_from_inside(tmp_path):
    tarball(tmp_path / "cudnn-9.0-linux-x64-v7.1.tgz", CUDNN)
    inside = f"{'0' * 32}  var/cudnn-local-repo/libcudnn8_8.9.7.29-1+cuda11.8_amd64.deb\n"
    deb(tmp_path / "cudnn-local-repo-ubuntu2204-8.9.7.29_1.0-1_amd64.deb", inside)
    found = [(file.version, file.cuda) for file in files.listed(str(tmp_path), UBUNTU)]
    assert found == [("8.9.7.29", "11.8"), ("7.1.4", "9.0")]


def test_directory_that_is_not_there_is_named():
    with pytest.raises(InputError, match="gpuready_files: cannot read the directory /nowhere"):
        files.listed("/nowhere", UBUNTU)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("libnccl2_2.26.5-1+cuda12.9_amd64.deb", deb),
        ("libnccl-2.26.5-1+cuda12.9.x86_64.rpm", rpm),
        ("cuda_9.0.176_384.81_linux.run", runfile),
        ("cudnn-9.0-linux-x64-v7.1.tgz", lambda path: tarball(path, CUDNN)),
        ("cudnn-linux-x86_64-8.9.2.26_cuda11-archive.tar.xz", lambda path: tarball(path, CUDNN, "w:xz")),
    ],
)
def test_file_that_is_cut_short_or_a_login_page_is_refused(name, make, tmp_path):
    file = files.recognise(make(tmp_path / name))
    whole = file.path.read_bytes()
    assert len(files.sha256(file)) == 64
    for content in (whole[:-4], whole[: len(whole) // 2], b"", b"<html>Log in</html>"):
        file.path.write_bytes(content)
        with pytest.raises(InputError, match=r"cannot be used: .* Download it again"):
            files.sha256(file)


def test_archive_gives_its_headers_and_libraries_alone(tmp_path):
    archives.unpack(tarball(tmp_path / "a.tgz", [*CUDNN, ("cuda/LICENSE", b"text")]), tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").glob("**/*.*")) == [
        "cudnn.h",
        "libcudnn.so",
        "libcudnn.so.7",
    ]
    assert (tmp_path / "out/lib/libcudnn.so").read_text() == "x"


@pytest.mark.parametrize(
    "members",
    [
        [("cuda/lib64/../../../outside", b"x")],
        [("{folder}/outside", b"x")],
        [("cuda/lib64/up", "../.."), ("cuda/lib64/up/outside", b"x")],
        [("cuda/lib64/libx.so", "{folder}/outside"), ("cuda/lib64/libx.so", b"x")],
    ],
)
def test_archive_cannot_write_outside_its_folder(members, tmp_path):
    placed = [[each.format(folder=tmp_path) if isinstance(each, str) else each for each in pair] for pair in members]
    with pytest.raises(archives.ArchiveError, match=r"outside the archive's folder|nor a link to one beside it"):
        archives.unpack(tarball(tmp_path / "a.tgz", [*CUDNN, *placed]), tmp_path / "out")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tgz", "out"]
