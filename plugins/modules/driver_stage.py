#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: driver_stage
short_description: Download a driver and build its modules, while the node's own goes on working
description:
  - Writes only to the drivers' folders in C(/var/lib/gpuready/drivers) and to gpuready's cache.
  - A build that fails shows the compiler's errors. Modules that were built before are not built again.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
  - gpuready.stack.common.proxy
options:
  new:
    description: The driver to come, as the plan describes it.
    type: dict
    required: true
  old:
    description: The driver that it replaces, whose packages and modules are kept as the way back.
    type: dict
  rollout:
    description: The id of the rollout that is at work. Without it, a node that a rollout has claimed is refused.
    type: str
"""

EXAMPLES = r"""
- name: Stage the planned driver
  gpuready.stack.driver_stage:
    new: "{{ gpuready_plan.changes.driver.switch.new }}"
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.commands import commands
from ..module_utils.driver.delivery import Delivery
from ..module_utils.rollout import claim


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "new": {"type": "dict", "required": True},
            "old": {"type": "dict"},
            "rollout": {"type": "str"},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    with commands(module) as run, claim.exclusive(module.params["rollout"]):
        if module.params["old"]:
            Delivery(run, **module.params["old"]).keep()
        Delivery(run, **module.params["new"]).stage()
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
