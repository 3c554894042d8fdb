"""The Python API, the command line and the lab. Their logic is in the `gpuready.stack` collection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The API is loaded when it is first used, so that offline commands start without it."""
    if name[0].isupper() or name == "__all__":
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
