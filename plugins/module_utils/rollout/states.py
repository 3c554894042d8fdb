"""The states of a node in a rollout, the same in its own record, the journal and the output."""

from __future__ import annotations

# In service, before its turn.
GATED, STAGING, STAGED = WAITING = ("gated", "staging", "staged")
# Its turn, for all of which it counts as out of service.
DRAINING, CHANGING, UNDOING, RETURNING = TURN = ("draining", "changing", "undoing", "returning")

MATCHING = "matching"  # it had the stack already
DONE = "done"
SKIPPED = "skipped"  # untouched: unreachable, still busy, or the rollout ended first
REFUSED = "refused"  # by the gate
FAILED = "failed"  # while staging, so it is still in service
ROLLED_BACK = "rolled-back"  # and verified, so it is back in service
OUT = "out"  # left out of service, since it does not verify
LOST = "lost"  # contact broke off during its turn

FAILURES = (FAILED, ROLLED_BACK, OUT, LOST)
# The worst first.
ALL = (REFUSED, LOST, OUT, *TURN, ROLLED_BACK, FAILED, SKIPPED, *WAITING, DONE, MATCHING)
# The name of the fact in which tasks report a node's state.
FACT = "gpu_rollout"
