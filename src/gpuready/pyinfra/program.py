"""A function of the collection's module_utils as one shell command, which writes nothing on the node."""

from __future__ import annotations

import ast
import base64
import json
import shlex
import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from ansible_collections.gpuready.stack.plugins.module_utils import layout
from ansible_collections.gpuready.stack.plugins.plugin_utils.private_python.stand_in import PRIVATE

FOLDER = Path(layout.__file__).parent
PACKAGE = "gpuready_probe"
MARK = "gpuready:"


@cache
def command(module: str, function: str, python: str) -> str:
    """`python` is shell text, as ansible_python_interpreter is. Where it fails, gpuready's own may be there."""
    bootstrap = Path(__file__).with_name("bootstrap.py").read_text()
    arguments = shlex.join(["-I", "-B", "-c", bootstrap, MARK, f"{PACKAGE}.{module}", function])
    probe = f'printf %s {_packed(f"{PACKAGE}.{module}")} | env "$@" {arguments}'
    return f"probe() {{ {probe}; }}; probe {python} || {{ [ -x {PRIVATE} ] && probe {PRIVATE}; }}"


def answer(output: Sequence[str]) -> dict[str, Any]:
    for line in output:
        if line.startswith(MARK):
            return dict(json.loads(line.removeprefix(MARK)))
    raise ValueError("The probe printed no answer.")


@cache
def _packed(module: str) -> str:
    sources, todo = {}, [module]
    while todo:
        name = todo.pop()
        path = FOLDER.joinpath(*name.split(".")[1:]).with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = path.read_text(encoding="utf-8")
            todo += _imports(name, sources[name])
    return base64.b64encode(zlib.compress(json.dumps(sources).encode())).decode()


def _imports(module: str, source: str) -> Iterator[str]:
    """The names that its relative imports may mean. Some are not modules."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from (origin, *(f"{origin}.{each.name}" for each in node.names))
