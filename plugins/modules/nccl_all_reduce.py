#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nccl_all_reduce
short_description: Take part in one NCCL all-reduce over the GPUs of all the play's hosts
description:
  - The program is built and run as C(nobody) in a new login shell. Its action fills in every option but O(step) and
    O(expected).
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.planned, gpuready.stack.common.internal]
options:
  step:
    description: Each has to be done on all hosts before the next.
    type: str
    choices: [build, start, finish]
    required: true
  expected:
    description: As for M(gpuready.stack.gpu_verify).
    type: dict
    required: true
  source:
    description: For V(build), the program's.
    type: str
  place:
    description: The node's C(first_rank) and C(gpus), the number of C(ranks), and the C(address) at which all meet.
    type: dict
"""

EXAMPLES = r"""
- name: Build the program
  gpuready.stack.nccl_all_reduce:
    step: build
    expected: "{{ gpuready_plan.expected }}"
"""

RETURN = r"""
checks:
  description: The one check, as it stands after this step.
  returned: always
  type: list
  elements: dict
"""

import os
import shutil
from functools import partial

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import layout
from ..module_utils.checks import all_reduce, failures
from ..module_utils.checks.login import lay_out, shell
from ..module_utils.checks.session import Session
from ..module_utils.probe import smi
from ..module_utils.probe.machine import Machine

HOME = f"{layout.STATE}/all-reduce"


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "choices": ["build", "start", "finish"], "required": True},
            "expected": {"type": "dict", "required": True},
            "source": {"type": "str"},
            "place": {"type": "dict"},
        },
    )
    step, expected, place = (module.params[name] for name in ("step", "expected", "place"))
    gpus = smi.query(Machine(), may_load_module=False)["gpus"] if step == "build" and not expected["no_gpu"] else []
    session, checks = Session(partial(shell, module, HOME), expected, gpus), []
    os.umask(0o022)
    if step == "build":
        shutil.rmtree(HOME, ignore_errors=True)
        os.makedirs(HOME)
        lay_out(HOME, {"all_reduce.cu": module.params["source"]})
        checks = [all_reduce.build(session)]
    elif step == "start":
        all_reduce.start(session, place)
    elif place:
        checks = [all_reduce.finish(session)]
    if step == "finish" or (checks and "gpus" not in checks[0]):
        shutil.rmtree(HOME, ignore_errors=True)
    module.exit_json(checks=checks, **failures(checks))


if __name__ == "__main__":
    main()
