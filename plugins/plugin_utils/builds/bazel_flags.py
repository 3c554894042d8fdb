"""What every build tells Bazel, as each of its releases spells it."""

from __future__ import annotations

from ..versions import below
from .recipe import Workshop

# Long enough for the next command, and so short that no server stays after a failure.
IDLE_SECONDS = 15
FIRST_WITH_CACHE = "0.14"


def startup(shop: Workshop) -> list[str]:
    """Not --batch, which would put the settings of rc files, a cache's password among them, in the process list."""
    return [f"--output_user_root={shop.scratch}/bazel", f"--max_idle_secs={IDLE_SECONDS}"]


def output() -> list[str]:
    """For a log, and one that does not repeat the rc files."""
    return ["--color=no", "--curses=no", "--show_progress_rate_limit=5", "--noannounce_rc"]


def resources(version: str, shop: Workshop) -> list[str]:
    if below(version, "0.26"):
        memory = f"--local_resources={shop.memory_mb},{shop.jobs},1.0"
    elif below(version, "7.1"):
        memory = f"--local_ram_resources={shop.memory_mb}"
    else:
        memory = f"--local_resources=memory={shop.memory_mb}"
    return [f"--jobs={shop.jobs}", memory]


def cache(version: str, place: str) -> list[str]:
    """For an rc file, since a URL may hold a password."""
    if not place or below(version, FIRST_WITH_CACHE):
        return []
    if "://" not in place:
        return [f"--disk_cache={place}"]
    if not below(version, "0.26"):
        return [f"--remote_cache={place}"]
    if place.startswith("http"):
        return [f"--remote_http_cache={place}"]
    return [f"--remote_cache={place.partition('://')[2]}", *["--tls_enabled"] * place.startswith("grpcs")]
