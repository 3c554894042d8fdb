#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_schedule
short_description: Decide for the whole fleet what a rollout does next
description:
  - Runs on the controller, once for all hosts, with the rules that C(gpuready rollout) has.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal]
options:
  decide:
    description:
      - V(run) names the rollout.
      - V(waves) shows the waves, or fails if the gate has refused a node.
      - V(turns) admits those hosts of the batch for which there is room.
      - V(result) shows each node's state, and fails unless all have their stack.
    type: str
    choices: [run, waves, turns, result]
    required: true
"""

EXAMPLES = r"""
- name: Admit the next nodes
  gpuready.stack.rollout_schedule:
    decide: turns
  run_once: true
"""

RETURN = r"""
order:
  description: The hosts that need a turn. C(sizes) has how many of them make each wave.
  returned: for V(waves)
  type: list
  elements: str
admitted:
  description: The hosts whose turn it is. C(canaries) has those that are the first of their kind.
  returned: for V(turns)
  type: list
  elements: str
"""
