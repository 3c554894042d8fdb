from __future__ import annotations

from typing import Any

from ..plugin_utils import catalog, report
from ..plugin_utils.action import Action
from ..plugin_utils.doctor.diagnosis import diagnose
from ..plugin_utils.findings import REFUSE


class ActionModule(Action):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        if result.get("verdict") == REFUSE:
            result["msg"] = report.refusal(result, report.BROKEN)
        return result

    def act(self) -> dict[str, Any]:
        tables = catalog.load(self._task.args.get("catalog") or "")
        return {"changed": False, **diagnose(tables, **self.call("gpu_doctor", **self._task.args)["examined"])}
