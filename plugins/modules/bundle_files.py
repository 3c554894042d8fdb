#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: bundle_files
short_description: Copy to a node those files of a bundle that it lacks
description:
  - Each is checked against its hash on the node before it is put in place.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.internal]
options:
  bundle:
    description: The bundle, on the controller.
    type: str
  files:
    description: By its path on the node, each file's SHA-256.
    type: dict
    required: true
  arrived:
    description: Set by the action plugin to the directory where it has put the files, named by their hashes.
    type: path
"""

EXAMPLES = r"""
- name: Copy the toolkit's packages
  gpuready.stack.bundle_files:
    bundle: "{{ gpuready_plan.changes.cuda.bundle.path }}"
    files: "{{ gpuready_plan.changes.cuda.bundle.files }}"
"""

RETURN = r"""
lacking:
  description: Those of O(files) that the node did not have.
  returned: success
  type: dict
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import downloads
from ..module_utils.commands import commands


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "bundle": {"type": "str"},
            "files": {"type": "dict", "required": True},
            "arrived": {"type": "path"},
        },
    )
    files, arrived = module.params["files"], module.params["arrived"]
    with commands(module):
        lacking = {path: each for path, each in files.items() if not downloads.is_at(path, each)}
        for path, sha256 in lacking.items() if arrived else ():
            downloads.fetch(Path(arrived, sha256).as_uri(), path, sha256)
    module.exit_json(changed=bool(arrived and lacking), lacking=lacking)


if __name__ == "__main__":
    main()
