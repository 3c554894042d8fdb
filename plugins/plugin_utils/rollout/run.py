"""Name a run of a rollout."""

from __future__ import annotations

import getpass
import secrets
import socket
import time
from collections.abc import Sequence

from ...module_utils.rollout.claim import Run

# In this the engine, or the playbook's first task, tells the other tasks of the run.
VARIABLE = "_gpuready_run"


def new_run(replaces: Sequence[str] = ()) -> Run:
    name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"
    return Run(name, f"{getpass.getuser()}@{socket.gethostname()}", list(replaces))
