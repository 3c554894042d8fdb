#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: source_build
short_description: Get a framework's source build onto a node, by building it there or from the controller's cache
description:
  - Every host of a play goes through one stage before any goes on to the next. So a host never waits for another
    within a task, and any number of forks will do.
  - Reads the node's C(gpuready_) variables, and the C(gpuready_plan) of the play's other hosts.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.planned, gpuready.stack.common.internal]
options:
  stage:
    description:
      - V(assign) decides whether this node builds, and for which GPUs.
      - V(start) starts the build or picks it up, and V(follow) shows its progress until it ends.
      - V(share) copies the result to the controller's cache.
      - V(install) takes the result in, from that cache if need be, and resolves a wheel's dependencies.
    type: str
    choices: [assign, start, follow, share, install]
    required: true
  job:
    description: The C(build) of a role's change.
    type: dict
    required: true
  assignment:
    description: What V(assign) returned under that name.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Decide where PyTorch is built
  gpuready.stack.source_build:
    stage: assign
    job: "{{ gpuready_plan.changes.pytorch.build }}"
"""

RETURN = r"""
assignment:
  description: The C(build), its C(capabilities), the C(builder) to wait for, and whether this node C(builds) and
    C(shares).
  returned: at the stage V(assign)
  type: dict
wheels:
  description: The environments to install, for the build at the stage V(assign) and for users at V(install).
  returned: at those stages
  type: list
  elements: dict
"""
