# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: lab
short_description: The nodes that C(gpuready lab up) started
description:
  - Puts them in the group C(lab), with the lab's own SSH key and pinned host key.
  - The environment variable E(GPUREADY_LAB) chooses among several labs.
author: The gpuready maintainers
options:
  plugin:
    description: Marks the file as being for this plugin.
    type: str
    required: true
    choices: [gpuready.stack.lab]
  builders:
    description: The nodes to put in the group C(gpuready_builders), if the lab has them.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
plugin: gpuready.stack.lab
builders: [p4]
"""

import json
import socket
from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin

from ..plugin_utils import lab_state
from ..plugin_utils.builds.site import BUILDERS


class InventoryModule(BaseInventoryPlugin):
    NAME = "gpuready.stack.lab"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        state = lab_state.folder() / lab_state.INVENTORY
        nodes = json.loads(state.read_text())["lab"]["hosts"] if state.exists() else {}
        # The state outlives the containers when this machine restarts.
        if not any(map(_listens, nodes.values())):
            # After a parser error Ansible tries its other plugins, and buries this line under their complaints.
            raise SystemExit(lab_state.DOWN)
        inventory.add_group("lab")
        for name, variables in nodes.items():
            inventory.add_host(name, group="lab")
            for key, value in variables.items():
                inventory.set_variable(name, key, value)
        for name in nodes.keys() & self.get_option("builders"):
            inventory.add_child(inventory.add_group(BUILDERS), name)


def _listens(node: dict[str, Any]) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex((node["ansible_host"], node["ansible_port"])) == 0
