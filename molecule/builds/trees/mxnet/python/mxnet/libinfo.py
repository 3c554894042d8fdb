"""Where MXNet's binding looks for its library: beside itself, and in a source tree."""

import os

__version__ = "1.9.1"


def find_lib_path():
    here = os.path.dirname(os.path.abspath(__file__))
    candidates = [os.path.join(here, folder, "libmxnet.so") for folder in ("", "../../lib", "../../build")]
    found = [path for path in candidates if os.path.isfile(path)]
    if not found:
        raise RuntimeError("Cannot find the MXNet library among " + ", ".join(candidates))
    return found
