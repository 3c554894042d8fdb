#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_bundle
short_description: Gather on the controller all that a node like this one needs for its locked stack
description:
  - Plans as if the node were bare, and downloads what that plan would. The node is not changed.
  - Runs on the controller, as an action. C(gpuready bundle) packs the results.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.internal]
options:
  folder:
    description: Directory on the controller for the files, which are named by their hashes.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Gather
  gpuready.stack.gpu_bundle:
    folder: /srv/gathered
"""

RETURN = r"""
kit:
  description: The node's entry in the lock file, and the files that it needs.
  returned: if the node has an NVIDIA GPU
  type: dict
"""
