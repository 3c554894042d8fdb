#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: driver_switch
short_description: Put a staged driver in place, and reload the kernel modules
description:
  - Stops NVIDIA's daemons, unloads the modules, installs, loads them, restores the MIG layout and starts again what it
    stopped. It is one task so that nodes can take turns at it.
  - If the new driver cannot be installed or loaded, the old one is put back.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
  - gpuready.stack.common.proxy
options:
  switch:
    description: The C(new) and the C(old) driver, what to unload and load, and the user's consent, as planned.
    type: dict
    required: true
  rollout:
    description: The id of the rollout that is at work. Without it, a node that a rollout has claimed is refused.
    type: str
"""

EXAMPLES = r"""
- name: Switch to the planned driver
  gpuready.stack.driver_switch:
    switch: "{{ gpuready_plan.changes.driver.switch }}"
"""

RETURN = r"""
needs_reboot:
  description: Whether the loaded module is still the old one.
  returned: success
  type: bool
problems:
  description: What went wrong without failing the switch, such as a service that would not start again.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.commands import commands
from ..module_utils.driver.delivery import Delivery, prune
from ..module_utils.driver.switch import Switch
from ..module_utils.rollout import claim


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "switch": {"type": "dict", "required": True},
            "rollout": {"type": "str"},
            "proxy": downloads.PROXY_OPTION,
        },
    )
    planned = module.params["switch"]
    with commands(module) as run, claim.exclusive(module.params["rollout"]):
        new, old = (planned[name] and Delivery(run, **planned[name]) for name in ("new", "old"))
        switch = Switch(run, **{**planned, "new": new, "old": old})
        needs_reboot = switch.do()
        if new and old:
            prune(keep=[new.folder, old.folder])
    if new and new.kept_packages:
        switch.warnings.append(
            f"these packages stay, as a user or another package needs them: {', '.join(new.kept_packages)}"
        )
    for warning in switch.warnings:
        module.warn(warning)
    module.exit_json(changed=True, needs_reboot=needs_reboot, problems=switch.warnings)


if __name__ == "__main__":
    main()
