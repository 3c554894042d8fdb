#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: build_process
short_description: Keep a source build running, and say how far it has come
description:
  - The build runs as the user C(gpuready-build), and goes on without the connection. One that is running or has ended
    is not started again.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
  - gpuready.stack.common.proxy
options:
  order:
    description: The build and its steps, as JSON. It may hold the passwords of mirrors.
    type: str
    required: true
  retry:
    description: Start a build that has failed again.
    type: bool
    default: false
  wait:
    description: The most seconds to wait for its end.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Start a build
  gpuready.stack.build_process:
    order: "{{ order | to_json }}"
    retry: true
"""

RETURN = r"""
state:
  description: V(running), V(finished) or V(failed).
  returned: success
  type: str
detail:
  description: The step that runs and its count, or the errors and the place of the log.
  returned: unless it has finished
  type: str
"""

import json
import time

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.builds import process
from ..module_utils.commands import commands


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "order": {"type": "str", "required": True, "no_log": True},
            "retry": {"type": "bool", "default": False},
            "wait": {"type": "int", "default": 0},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    order, deadline = json.loads(module.params["order"]), time.monotonic() + module.params["wait"]
    if proxy := module.params["proxy"]:
        order["environment"].update(http_proxy=proxy, https_proxy=proxy)
    with commands(module):
        if module.params["retry"]:
            process.forget_failure(order["build"])
        while (state := process.advance(order)) == process.RUNNING and time.monotonic() < deadline:
            time.sleep(0.5)
        if state == process.FINISHED:
            module.exit_json(changed=False, state=state)
        describe = process.failure if state == process.FAILED else process.progress
        module.exit_json(changed=True, state=state, detail=describe(order["build"]))


if __name__ == "__main__":
    main()
