from __future__ import annotations

from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.builds import origin


class ActionModule(Action):
    """Adds git's settings, which are kept out of the plan because they may hold a mirror's password."""

    def act(self) -> dict[str, Any]:
        gitconfig = origin.gitconfig(self.read_settings().github, self._task.args["repository"])
        return self.call("cuda_samples", **self._task.args, gitconfig=gitconfig)
