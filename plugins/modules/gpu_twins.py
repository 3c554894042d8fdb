#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_twins
short_description: Fail a node that has trained more slowly than its twins
description:
  - Compares the benchmarks in the node's C(gpuready_verification) with those of the play's other hosts that have the
    same GPUs, framework and stack. It runs on the controller.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.internal]
"""

EXAMPLES = r"""
- name: Compare the node's speed with its twins'
  gpuready.stack.gpu_twins:
"""

RETURN = r"""
checks:
  description: All the node's checks, with the comparison added to the benchmarks.
  returned: always
  type: list
  elements: dict
"""
