#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: build_room_info
short_description: Measure the disk, memory and processors that a source build can have
description:
  - The limits of control groups count. Changes nothing.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal]
options:
  directory:
    description: Where the build would run. It need not exist.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Measure
  gpuready.stack.build_room_info:
    directory: /var/cache/gpuready/build
"""

RETURN = r"""
room:
  description: The free C(disk_mb), the available C(memory_mb) and the number of C(processors).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.builds import room
from ..module_utils.probe.machine import Machine


def main() -> None:
    module = AnsibleModule(argument_spec={"directory": {"type": "path", "required": True}}, supports_check_mode=True)
    module.exit_json(changed=False, room=room.measure(Machine(), module.params["directory"]))


if __name__ == "__main__":
    main()
