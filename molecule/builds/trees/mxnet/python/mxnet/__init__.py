"""A stand-in for MXNet's binding, for Python 2.7 and 3, which can do what the guide's test does."""

from . import ndarray as nd
from .base import MXNetError
from .context import cpu, gpu
from .libinfo import __version__

__all__ = ["MXNetError", "__version__", "cpu", "gpu", "nd"]
