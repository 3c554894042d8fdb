from __future__ import annotations

import time
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure

from ..plugin_utils.action import Action
from ..plugin_utils.builds.assignment import Assignment, assign
from ..plugin_utils.builds.cache import Cache
from ..plugin_utils.builds.job import Job
from ..plugin_utils.builds.stages import Link, Stages
from ..plugin_utils.memo import SharedMemo

ARGUMENTS = {
    "stage": {"type": "str", "choices": ["assign", "start", "follow", "share", "install"], "required": True},
    "job": {"type": "dict", "required": True},
    "assignment": {"type": "dict", "default": {}},
}
SECONDS_TO_RECONNECT = 600
SECONDS_BETWEEN_TRIES = 5


class ActionModule(Action):
    def act(self) -> dict[str, Any]:
        _, arguments = self.validate_argument_spec(ARGUMENTS)
        job, stage, settings = Job(**arguments["job"]), arguments["stage"], self.read_settings()
        host = self.variables["inventory_hostname"]
        cache = Cache(settings.build_cache, self.builders, SharedMemo(constants.DEFAULT_LOCAL_TMP))
        call = self._call_patiently if stage == "follow" else self.call
        link = Link(host, call, self._upload, self._connection.fetch_file, self._say, self.proxy)
        assignment = self._assign(host, job, cache) if stage == "assign" else Assignment(**arguments["assignment"])
        return dict(getattr(Stages(job, assignment, settings, cache, link), stage)())

    def _assign(self, host: str, job: Job, cache: Cache) -> Assignment:
        """Once for all the hosts that have this job, so that they agree."""
        hosts, variables = self.in_step, self.variables["hostvars"]

        def for_all() -> dict[str, Assignment]:
            plans = {each: variables[each].get("gpuready_plan", {}) for each in hosts}
            jobs = {
                each: Job(**change["build"])
                for each, plan in plans.items()
                for change in plan.get("changes", {}).values()
                if change.get("build", {}).get("key") == job.key
            }
            return assign(jobs, cache)

        return cache.memo(("assignment", self._task._uuid, hosts, job.key, cache.folder), for_all)[host]

    def _call_patiently(self, module: str, **arguments: Any) -> dict[str, Any]:
        """A build takes hours, and neither a lost connection nor a reboot ends it."""
        deadline = time.monotonic() + SECONDS_TO_RECONNECT
        while True:
            try:
                return self.call(module, **arguments)
            except AnsibleConnectionFailure:
                if time.monotonic() > deadline:
                    raise
                self._say("the connection is lost; the build goes on without it")
                time.sleep(SECONDS_BETWEEN_TRIES)

    def _say(self, text: str) -> None:
        self._display.display(f"building: [{self.variables['inventory_hostname']}] {text}", color=constants.COLOR_SKIP)
