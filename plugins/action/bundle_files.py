from __future__ import annotations

import tempfile
import zipfile
from typing import Any

from ansible import constants

from ..plugin_utils.action import Action
from ..plugin_utils.bundles import archive


class ActionModule(Action):
    """A loop over `copy` would run two modules for each of several hundred files."""

    def act(self) -> dict[str, Any]:
        lacking = self.call("bundle_files", files=self._task.args["files"])["lacking"]
        if not lacking:
            return {"changed": False, "lacking": {}}
        folder = self.folder_on_node()
        copies = {sha256: self._connection._shell.join_path(folder, sha256) for sha256 in lacking.values()}
        with (
            zipfile.ZipFile(self._task.args["bundle"]) as bundle,
            tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP) as local,
        ):
            for sha256, copy in copies.items():
                archive.extract(bundle, sha256, local.name)
                self._transfer_file(local.name, copy)
        self._fixup_perms2([folder, *copies.values()], execute=False)
        return self.call("bundle_files", files=lacking, arrived=folder)
