# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: summary
type: aggregate
short_description: Show progress during long tasks, and end with a table per GPU node
description:
  - The table has the node's GPUs, its stack and why, what changed, each check, and what is pending.
author: The gpuready maintainers
requirements:
  - Add C(gpuready.stack.summary) to C(callbacks_enabled).
options:
  interval:
    description: Seconds between progress lines while a task runs.
    type: float
    default: 20
    env:
      - name: GPUREADY_PROGRESS_INTERVAL
    ini:
      - section: callback_gpuready
        key: interval
"""

import threading
import time
from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from ..plugin_utils import report
from ..plugin_utils.outcome import Outcome

MOST_HOSTS_NAMED = 5


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "gpuready.stack.summary"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self._outcomes: dict[str, Outcome] = {}
        self._running: dict[str, tuple[str, float]] = {}
        self._finished = threading.Event()

    def v2_playbook_on_start(self, playbook: Any) -> None:
        threading.Thread(target=self._show_progress, daemon=True).start()

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        # A build tells its own progress.
        if not (task.resolved_action == "gpuready.stack.source_build" and task.args.get("stage") == "follow"):
            self._running[host.name] = (task.name or task.action, time.monotonic())

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._running.pop(result.host.name, None)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        self._running.clear()

    def v2_runner_on_ok(self, result: Any) -> None:
        self._record(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        outcome = self._record(result)
        if outcome and not ignore_errors:
            outcome.fail(result.task.name, result.result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if outcome := self._record(result):
            outcome.fail("unreachable", result.result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._finished.set()
        # A fleet's like nodes share one table.
        tables: dict[tuple[tuple[str, str, str], ...], list[str]] = {}
        for host, outcome in sorted(self._outcomes.items()):
            tables.setdefault(tuple(outcome.rows()), []).append(host)
        for rows, hosts in tables.items():
            color = constants.COLOR_ERROR if self._outcomes[hosts[0]].error else constants.COLOR_OK
            self._display.display(", ".join(hosts), color=color)
            self._display.display("".join(f"  {line}\n" for line in report.grouped(list(rows)).splitlines()) + "\n")

    def _record(self, result: Any) -> Outcome | None:
        host, action = result.host.name, result.task.resolved_action or ""
        self._running.pop(host, None)
        if action == "gpuready.stack.gpu_plan":
            self._outcomes.setdefault(host, Outcome())
        if outcome := self._outcomes.get(host):
            outcome.add(action, result.result)
        return outcome

    def _show_progress(self) -> None:
        interval = self.get_option("interval")
        while not self._finished.wait(interval):
            now = time.monotonic()
            slow = {host: state for host, state in self._running.copy().items() if now - state[1] >= interval / 2}
            if slow:
                task, started = min(slow.values(), key=lambda state: state[1])
                hosts = ", ".join(sorted(slow)) if len(slow) <= MOST_HOSTS_NAMED else f"{len(slow)} nodes"
                minutes, seconds = divmod(round(now - started), 60)
                self._display.display(f"working: [{hosts}] {minutes}:{seconds:02} {task}", color=constants.COLOR_SKIP)
