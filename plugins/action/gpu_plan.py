from __future__ import annotations

from dataclasses import replace
from typing import Any

from ansible import constants

from ..plugin_utils import choice, history, lockfile, planner, report
from ..plugin_utils.action import Action
from ..plugin_utils.builds.site import Site
from ..plugin_utils.memo import SharedMemo
from ..plugin_utils.sources.supply import Supply

ARGUMENTS = {
    "roles": {"type": "list", "elements": "str", "default": []},
    "purpose": {"type": "str", "choices": choice.PURPOSES, "default": choice.PROVISION},
    "pins": {"type": "dict", "default": {}},
}


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        return self.plan(self.validate_argument_spec(ARGUMENTS)[1])

    def plan(self, arguments: dict[str, Any]) -> dict[str, Any]:
        chosen, purpose = self.read_settings(arguments["roles"]), arguments["purpose"]
        supply = Supply(self.probe(), chosen, SharedMemo(constants.DEFAULT_LOCAL_TMP), self._ask_node, self._site())
        pins = (
            history.previous(supply.node) if purpose == choice.ROLLBACK and supply.node.host.gpus else arguments["pins"]
        )
        if pins:
            supply.settings = replace(
                chosen, request=chosen.request.wishing(history.wishes(pins, chosen.request.wishes))
            )
        is_locking = purpose in (choice.LOCK, choice.UPGRADE)
        path = None if pins or purpose == choice.REMOVE else lockfile.location(chosen.lock, must_exist=not is_locking)
        entries = lockfile.read(path) if path and path.exists() else None
        plan = planner.plan(supply, entries, arguments["roles"], purpose)
        plan.update(changed=False, purpose=purpose, lock_file=path and str(path), pins=pins)
        plan.update(is_rehearsal=self._task.check_mode)
        if self._task.check_mode and purpose in (choice.PROVISION, choice.ROLLBACK, choice.REMOVE):
            # Later steps cannot rehearse on a node that earlier ones have not changed, so the plan speaks for them all.
            plan.update(changed=bool(plan["changes"] or plan.get("reboot")), todo=[], diff=_diff(plan))
        return plan

    def _ask_node(self, packages: list[str], sources: dict[str, Any]) -> dict[str, Any]:
        return self.call("package_offers_info", packages=packages, sources=sources, proxy=self.proxy)

    def _site(self) -> Site:
        builders = self.builders
        in_play = {*builders} & {*self.in_step}
        if in_play and self.variables["inventory_hostname"] not in in_play:
            return Site(builders)
        return Site(builders, lambda directory: self.call("build_room_info", directory=directory)["room"])


def _diff(plan: dict[str, Any]) -> list[dict[str, str]]:
    steps = [(role, why) for role, change in plan["changes"].items() for why in change["why"]]
    files = [
        {
            "before_header": file["path"],
            "after_header": file["path"],
            "before": file["before"],
            "after": file["content"],
        }
        for change in plan["changes"].values()
        for file in change["files"]
    ]
    return [{"prepared": report.table(steps) + "\n"}, *files]
