#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_verify
short_description: Prove a stack by building and running programs
description:
  - Runs each check as C(nobody) in a new login shell, so that it sees what any user sees.
  - Each check ends V(passed), V(failed), V(pending) or V(not run). The module fails if one failed.
author: The gpuready maintainers
extends_documentation_fragment: [gpuready.stack.common.internal]
options:
  programs:
    description: The programs' sources, by file name. The action plugin gives those of the C(verify) role.
    type: dict
    required: true
  expected:
    description: The versions to find, the GPUs to build for, and why none can be used now.
    type: dict
    required: true
  checks:
    description: Results that the probe has settled already.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Run the checks
  gpuready.stack.gpu_verify:
    expected: "{{ gpuready_plan.expected }}"
"""

RETURN = r"""
checks:
  description: Each check's C(name), C(status) and C(detail). Some have figures too, as C(code) or C(benchmark).
  returned: always
  type: list
  elements: dict
"""

import os
import tempfile
from functools import partial
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import layout
from ..module_utils.checks import FAILED, PENDING, benchmarks, failures, suite
from ..module_utils.checks.login import lay_out, shell
from ..module_utils.checks.session import Session
from ..module_utils.probe import smi
from ..module_utils.probe.machine import Machine

SMI_TIME_LIMIT = 60


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "programs": {"type": "dict", "required": True},
            "expected": {"type": "dict", "required": True},
            "checks": {"type": "list", "elements": "dict", "default": []},
        },
    )
    expected = module.params["expected"]
    os.umask(0o022)
    # This has the next run verify again, for as long as a check fails or waits. A benchmark does not count.
    unverified = Path(layout.UNVERIFIED)
    unverified.parent.mkdir(parents=True, exist_ok=True)
    unverified.touch()
    gpus = [] if expected["no_gpu"] else smi.query(Machine(timeout=SMI_TIME_LIMIT), may_load_module=False)["gpus"]
    # Not /tmp, which hardened hosts mount noexec.
    with tempfile.TemporaryDirectory(dir=unverified.parent) as home:
        lay_out(home, module.params["programs"])
        session = Session(partial(shell, module, home), expected, gpus)
        checks = module.params["checks"] + suite.run(session)
        if not any(check["status"] in (FAILED, PENDING) for check in checks):
            unverified.unlink(missing_ok=True)
        checks += list(benchmarks.run(session, checks))
    module.exit_json(checks=checks, **failures(checks))


if __name__ == "__main__":
    main()
