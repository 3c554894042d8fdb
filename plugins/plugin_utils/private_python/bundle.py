"""conda-forge's Python as one plain tar file, made on the controller for a node that can fetch nothing by itself."""

from __future__ import annotations

import os
import re
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ...module_utils import layout
from ..hashes import sha256
from ..request import Host

PREFIX = f"{layout.HOME}/python"
PROGRAM = "bin/python3"
# Not 3.13, whose stricter checks reject the certificates of many proxies that inspect TLS.
VERSION = "3.12"
# Modules use none of these, which are over half of the size. The authorities to trust are the system's.
UNUSED_PACKAGES = ("ca-certificates", "icu", "ld_impl_*", "libpython", "libsqlite", "libstdcxx", "tk")
USED_FILES = re.compile(r"bin(/python[\d.]*)?|lib(/[^/]+\.so[.\d]*|/python[\d.]+(/.*)?)?|share(/zoneinfo(/.*)?)?")
UNUSED_FOLDERS = re.compile(r"__pycache__|config-.*|ensurepip|idlelib|test")
SITE_SETTINGS = '''"""Trust the certificate authorities that the system trusts."""

import os

for bundle in ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"):
    if os.path.exists(bundle):
        os.environ.setdefault("SSL_CERT_FILE", bundle)
'''


@dataclass(frozen=True)
class Bundle:
    """Holds the one folder `python`, which runs wherever it is unpacked."""

    path: str
    sha256: str


def build(channel: str, host: Host, folder: str) -> Bundle:
    from ..sources.conda import Channel

    work = Path(tempfile.mkdtemp(prefix="gpuready-python-", dir=folder))
    prefix, path = work / "python", work / "python.tar"
    Channel(channel, host).install([f"python {VERSION}.*"], UNUSED_PACKAGES, prefix, destination=PREFIX)
    (prefix / f"lib/python{VERSION}/sitecustomize.py").write_text(SITE_SETTINGS)
    # Old releases of tar do not know the default format's headers.
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(prefix, "python", filter=_packed)
    return Bundle(str(path), sha256(path))


def _packed(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    inside = member.name.partition("/")[2]
    if (inside and not USED_FILES.fullmatch(inside)) or UNUSED_FOLDERS.fullmatch(os.path.basename(inside)):
        return None
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member
