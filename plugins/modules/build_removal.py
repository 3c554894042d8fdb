#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: build_removal
short_description: Stop source builds, and take away their user and their working directories
description:
  - Whatever else lies in the build directory stays.
author: The gpuready maintainers
extends_documentation_fragment:
  - gpuready.stack.common.planned
  - gpuready.stack.common.internal
"""

EXAMPLES = r"""
- name: Remove what builds from source
  gpuready.stack.build_removal:
"""

RETURN = r""" # """

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.builds import process, store
from ..module_utils.commands import commands


def main() -> None:
    module = AnsibleModule(argument_spec={})
    with commands(module) as run:
        process.abandon_all()
        run("userdel", store.USER)
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
