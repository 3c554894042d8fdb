"""Pack what a fleet's lock file needs into one file."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ansible_collections.gpuready.stack.plugins.plugin_utils import lockfile
from ansible_collections.gpuready.stack.plugins.plugin_utils.bundles import archive, gathering
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError

from .results import Bundle

if TYPE_CHECKING:
    from .fleet import Fleet


def bundle(fleet: Fleet, output: str | os.PathLike[str], **settings: Any) -> Bundle:
    path = Path(output).expanduser().absolute()
    try:
        # Beside it, as /tmp seldom has room for gigabytes.
        with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
            results = fleet.last_results(fleet.job("bundle", {"_gpuready_folder": folder}, **settings))
            if failed := {host: result for host, result in results.items() if result["failed"]}:
                return Bundle(str(path), failed)
            if not (kits := gathering.merged([each["kit"] for each in results.values() if "kit" in each])):
                raise InputError("No host has an NVIDIA GPU, so there is nothing to bundle.")
            draft = Path(folder, "draft")
            sha256 = archive.write(draft, kits, Path(folder))
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return Bundle(str(path), {}, [lockfile.title(kit["entry"]) for kit in kits], path.stat().st_size, sha256)
