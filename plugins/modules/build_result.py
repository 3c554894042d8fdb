#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: build_result
short_description: Take in the result of a source build, and make an environment of it
description:
  - Checks the result against its hash, and unpacks a tree that is missing or damaged.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
options:
  build:
    description: The name of the build's folder.
    type: str
    required: true
  delivery:
    description: For a result that the controller has uploaded, its C(path), C(file), C(sha256) and C(record).
    type: dict
  environment:
    description: A directory to link to the build.
    type: path
"""

EXAMPLES = r"""
- name: Use what this node has built
  gpuready.stack.build_result:
    build: torch-0a1b2c3d4e5f6a7b-6.1
    environment: /opt/gpuready/envs/torch-2.4.1-src0a1b2c3d-py3.11
"""

RETURN = r"""
result:
  description: Its C(file), C(sha256) and C(size), and what a wheel C(requires).
  returned: success
  type: dict
"""

import os
import shutil
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import removal
from ..module_utils.builds import results, store
from ..module_utils.commands import StepError, commands
from ..module_utils.downloads import sha256
from ..module_utils.probe.machine import Machine


def require_hash(path: str, expected: str) -> None:
    if sha256(path) != expected:
        os.remove(path)
        raise StepError(f"{path} was damaged, and has been deleted. Run again to replace it.")


def take(build: str, delivery: dict[str, Any]) -> None:
    os.makedirs(store.folder(build), exist_ok=True)
    path = shutil.copyfile(delivery["path"], f"{store.folder(build)}/{delivery['file']}")
    require_hash(path, delivery["sha256"])
    results.keep(build, delivery["record"], delivery["file"])


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "build": {"type": "str", "required": True},
            "delivery": {"type": "dict"},
            "environment": {"type": "path"},
        },
    )
    machine, build, environment = Machine(), module.params["build"], module.params["environment"]
    with commands(module):
        if module.params["delivery"]:
            take(build, module.params["delivery"])
        result = store.read(machine, build)["result"]
        require_hash(f"{store.folder(build)}/{result['file']}", result["sha256"])
        if result["file"] == store.TREE_ARCHIVE and not store.has_tree(machine, build):
            results.unpack(build)
        if environment:
            os.makedirs(environment, exist_ok=True)
            removal.delete([f"{environment}/{store.LINK}"])
            os.symlink(store.folder(build), f"{environment}/{store.LINK}")
    module.exit_json(changed=True, result=result)


if __name__ == "__main__":
    main()
