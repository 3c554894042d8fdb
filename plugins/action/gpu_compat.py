from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import catalog, profiles
from ..plugin_utils.action import Action
from ..plugin_utils.answer import answer
from ..plugin_utils.node import Node


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        options = dict(self._task.args)
        tables = catalog.load(options.pop("catalog", None) or "")
        solve = boolean(options.pop("solve", False))
        if options.get("gpus") is None:
            host = Node(tables, self.probe()).host
            system = host.system if tables.system(host.system) else None
            options = {"os": system, "arch": host.arch, "glibc": host.glibc, **options, "gpus": host.gpus}
        return {"changed": False, **answer(tables, profiles.request(tables, options, solve)).as_dict()}
