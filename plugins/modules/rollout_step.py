#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_step
short_description: Note on a node how far its rollout has come
description:
  - Keeps C(/var/lib/gpuready/rollout.json). It fails if another rollout has claimed the node.
  - Every event but V(look) first waits for a driver switch that is still going on.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common, gpuready.stack.common.internal]
options:
  event:
    description:
      - V(look) and V(hold) change nothing. The first needs the node to be free, and the second to be claimed.
      - V(claim) comes before staging, and V(release) gives up a node whose turn has not come.
      - V(begin) starts or resumes its turn. V(recall) does too, but returns a node that is still unchanged.
      - V(passed) and V(failed) end the present step.
    type: str
    choices: [look, hold, claim, release, begin, recall, passed, failed]
    required: true
  run:
    description: The rollout's C(id), its C(controller) and the ids that it C(replaces). The action fills it in.
    type: dict
  node:
    description: For V(claim), what M(gpuready.stack.rollout_plan) says of the node.
    type: dict
  is_canary:
    description: For V(begin), whether the node is the first of its kind.
    type: bool
    default: false
  checks:
    description: For V(passed), the node's checks. The action fails unless they prove the node fit for service.
    type: list
    elements: dict
  why:
    description: For V(failed) and V(recall), the cause.
    type: str
    default: ""
  timeout:
    description: Seconds to wait for a switch. The action fills it in.
    type: int
    default: 3600
"""

EXAMPLES = r"""
- name: Note that the node is drained
  gpuready.stack.rollout_step:
    event: passed
"""

RETURN = r"""
record:
  description: The node's record. The action makes it the fact C(gpu_rollout), if it is this rollout's.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import records
from ..module_utils.commands import commands
from ..module_utils.rollout import claim

EVENTS = ["look", "hold", "claim", "release", "begin", "recall", "passed", "failed"]


def after(record: claim.Record, given: dict[str, Any]) -> claim.Record:
    extra = {"claim": "node", "begin": "is_canary", "recall": "why", "failed": "why"}.get(given["event"])
    step = getattr(claim, given["event"])
    return dict(step(record, claim.Run(**given["run"]), *([given[extra]] if extra else [])))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "event": {"type": "str", "choices": EVENTS, "required": True},
            "run": {"type": "dict"},
            "node": {"type": "dict"},
            "is_canary": {"type": "bool", "default": False},
            "checks": {"type": "list", "elements": "dict"},
            "why": {"type": "str", "default": ""},
            "timeout": {"type": "int", "default": 3600},
        },
        supports_check_mode=True,
    )
    with commands(module):
        if module.params["event"] == "look":
            module.exit_json(record=after(claim.read(), module.params))
        with claim.locked(module.params["timeout"]):
            before = claim.read()
            record = after(before, module.params)
            if record != before and not module.check_mode:
                records.write(claim.RECORD, record)
    module.exit_json(changed=record != before, record=record)


if __name__ == "__main__":
    main()
