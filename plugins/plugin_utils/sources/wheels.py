"""Resolve wheels for a node on the controller."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ...module_utils import environments
from ..errors import SourceError
from ..request import Host
from ..versions import below

# The wheel tags that uv has a name for.
MANYLINUX = ("2.17", "2.28", *(f"2.{minor}" for minor in range(31, 41)))
# Each NAME==VERSION, with the hashes of its files.
Pins = dict[str, list[str]]


def resolve(
    requirements: Sequence[str], python: str, host: Host, indexes: dict[str, str], preferred: Sequence[str] = ()
) -> Pins:
    """Every pin that the requirements lead to, staying with the `preferred` pins that fit. `indexes` are uv's."""
    try:
        if not (tools := environments.tools(python)):
            return _with_uv(requirements, python, host, indexes, preferred)
        # Its HTTP client takes a while to import, and most plans have no use for it.
        from . import old_python

        urls = [*filter(None, [indexes.get("UV_INDEX")]), indexes.get("UV_DEFAULT_INDEX", "")]
        return old_python.resolve([*requirements, *tools], python, host, urls, environments.pins("\n".join(preferred)))
    except SourceError as error:
        raise SourceError(f"The package index cannot supply the wheels. {error}") from error


def _with_uv(
    requirements: Sequence[str], python: str, host: Host, indexes: dict[str, str], preferred: Sequence[str]
) -> Pins:
    glibc = next((each for each in reversed(MANYLINUX) if not below(host.glibc or "2.28", each)), MANYLINUX[0])
    command = [
        *(sys.executable, "-m", "uv", "--no-config", "--no-python-downloads", "--system-certs", "--quiet"),
        *("pip", "compile", "-", "--only-binary", ":all:", "--generate-hashes", "--no-header", "--no-annotate"),
        *("--python", sys.executable, "--python-version", python),
        *("--python-platform", f"{host.arch}-manylinux_{glibc.replace('.', '_')}"),
    ]
    # The node will not see the controller's own uv settings, so they must not steer the answer.
    environment = {name: value for name, value in os.environ.items() if not re.match("UV_(?!CACHE_DIR)", name)}
    with tempfile.TemporaryDirectory() as folder:
        # uv stays with the pins that it finds in its output.
        output = Path(folder, environments.REQUIREMENTS)
        output.write_text("\n".join(preferred))
        done = subprocess.run(
            [*command, "--output-file", str(output)],
            input="\n".join(requirements),
            capture_output=True,
            text=True,
            env=environment | indexes,
        )
        if done.returncode:
            raise SourceError(" ".join(done.stderr.split()))
        entries = output.read_text().replace("\\\n", " ").splitlines()
    return {entry.split()[0]: re.findall(r"sha256:(\w+)", entry) for entry in entries if entry.strip()}


def as_requirements(pins: Pins, added: Sequence[str] = ()) -> str:
    """`added` is what the user asked for besides the framework. The probe reads it back."""
    lines = (pin + "".join(f" --hash=sha256:{each}" for each in hashes) for pin, hashes in sorted(pins.items()))
    return "".join(f"{line}\n" for line in (*(environments.ADDED + each for each in added), *lines))
