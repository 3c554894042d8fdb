"""A stand-in for PyTorch's package."""

import ctypes
from importlib.metadata import version
from pathlib import Path

import filelock

__all__ = ["cudnn_version", "filelock", "twice"]
__version__ = version("torch")

_library = ctypes.CDLL(str(Path(__file__).parent / "lib/libtorch_cuda.so"))
twice, cudnn_version = _library.twice, _library.cudnn_version
