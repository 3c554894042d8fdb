#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_plan
short_description: Plan a node for one step of a rollout
description:
  - It changes nothing. After the gate, it returns what M(gpuready.stack.gpu_plan) does.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal]
options:
  step:
    description:
      - V(gate) plans as if the node were idle, and sets the fact C(gpu_rollout).
      - V(stage) does so too, and returns what can be done while the node works.
      - V(change) fails unless it comes to the stack that was staged.
      - V(undo) plans for the stack from before.
    type: str
    choices: [gate, stage, change, undo]
    required: true
"""

EXAMPLES = r"""
- name: Gate the node
  gpuready.stack.rollout_plan:
    step: gate
"""

RETURN = r"""
staging:
  description: The change of the C(driver), if it has one to build, and those of the C(others).
  returned: for V(stage)
  type: dict
to_remember:
  description: The stack to come, and the one to go back to.
  returned: for V(stage)
  type: dict
"""
