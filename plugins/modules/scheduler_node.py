#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: scheduler_node
short_description: Drain a node in its scheduler, or return it to service
description:
  - Jobs are waited for, and never ended. A node that someone else has drained stays drained.
  - It runs where the scheduler's commands work, which need not be the node. Its action fills in every option but
    O(state) from the node's variables, which the C(gpuready.stack.drain) role describes.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal]
options:
  state:
    description: Where the node should be.
    type: str
    choices: [drained, in_service]
    required: true
  scheduler:
    description: What gives the node its work.
    type: str
    choices: [none, slurm, kubernetes, hooks]
    default: none
  name:
    description: The node's name in the scheduler.
    type: str
  timeout:
    description: Seconds to wait for jobs and evictions.
    type: int
    default: 3600
  kubectl:
    description: The command, with its options.
    type: list
    elements: str
    default: [kubectl]
  evict_options:
    description: Further options of C(kubectl drain).
    type: list
    elements: str
    default: []
  hooks:
    description: The shell commands C(drain), C(resume), C(is_drained) and C(is_idle).
    type: dict
    default: {}
  stop_workloads:
    description: With no scheduler, do not wait for the programs on the GPUs, since a switch may stop them.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Drain the node
  gpuready.stack.scheduler_node:
    state: drained
"""

RETURN = r"""
standing:
  description: V(in service), V(drained by gpuready) or V(drained by someone else), before this task.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.commands import commands
from ..module_utils.rollout import schedulers
from ..module_utils.rollout.scheduler import IN_SERVICE, OURS


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["drained", "in_service"], "required": True},
            "scheduler": {"type": "str", "choices": ["none", "slurm", "kubernetes", "hooks"], "default": "none"},
            "name": {"type": "str"},
            "timeout": {"type": "int", "default": 3600},
            "kubectl": {"type": "list", "elements": "str", "default": ["kubectl"]},
            "evict_options": {"type": "list", "elements": "str", "default": []},
            "hooks": {"type": "dict", "default": {}, "no_log": True},
            "stop_workloads": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    given = module.params
    with commands(module) as run:
        scheduler = {
            "none": schedulers.Processes(run, given["name"], given["stop_workloads"]),
            "slurm": schedulers.Slurm(run, given["name"]),
            "kubernetes": schedulers.Kubernetes(run, given["name"], given["kubectl"], given["evict_options"]),
            "hooks": schedulers.Hooks(run, given["name"], given["hooks"]),
        }[given["scheduler"]]
        standing, is_draining = scheduler.standing(), given["state"] == "drained"
        if is_draining and not module.check_mode:
            scheduler.drain(given["timeout"])
        elif not module.check_mode:
            scheduler.restore()
    changed = given["scheduler"] != "none" and standing == (IN_SERVICE if is_draining else OURS)
    module.exit_json(changed=changed, standing=standing)


if __name__ == "__main__":
    main()
