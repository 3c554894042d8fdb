"""Run on a node, by Python 3.8 or later: call a function of the modules on standard input, which stay in memory."""

import base64
import json
import sys
import zlib
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class Importer:
    def __init__(self, sources: "dict[str, str]") -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if any(each.startswith(f"{name}.") for each in self.sources):
            return ModuleSpec(name, None, is_package=True)
        return ModuleSpec(name, self) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], module.__name__, "exec"), vars(module))


def main(mark: str, module: str, function: str) -> None:
    sys.meta_path.append(Importer(json.loads(zlib.decompress(base64.b64decode(sys.stdin.read())))))
    # A login may print anything around it.
    print(f"\n{mark}{json.dumps(getattr(import_module(module), function)())}")


if __name__ == "__main__":
    main(*sys.argv[1:])
