"""Take a node out of service without ending a job, and put it back, whatever schedules its work."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod

from ..commands import Commands, StepError

IN_SERVICE, OURS, THEIRS = "in service", "drained by gpuready", "drained by someone else"
MOST_JOBS_NAMED = 5
LONGEST_PAUSE = 15


class Scheduler(ABC):
    """Whose a drain is gets noted with the drain itself, so no interruption can come between the two."""

    def __init__(self, run: Commands, node: str) -> None:
        self.run, self.node = run, node

    @abstractmethod
    def standing(self) -> str:
        """IN_SERVICE, OURS or THEIRS."""

    @abstractmethod
    def jobs(self) -> list[str]:
        """What has to end by itself."""

    @abstractmethod
    def close(self) -> None:
        """Let no more work start."""

    @abstractmethod
    def open(self) -> None: ...

    def evict(self, seconds: int) -> None:  # noqa: B027 (most schedulers have nothing that can move)
        """Move to other nodes what would never end."""

    def drain(self, seconds: int) -> None:
        deadline, pause = time.monotonic() + seconds, 1.0
        if self.standing() == IN_SERVICE:
            self.close()
        while True:
            jobs, left = self.jobs(), deadline - time.monotonic()
            if self.standing() == IN_SERVICE:
                raise StepError(f"Someone put {self.node} back in service while it was draining.")
            if not jobs:
                self.evict(max(1, round(left)))
                return
            if left <= 0:
                more = f" and {len(jobs) - MOST_JOBS_NAMED} more" * (len(jobs) > MOST_JOBS_NAMED)
                raise StepError(
                    f"Still running after {seconds} s: {', '.join(jobs[:MOST_JOBS_NAMED])}{more}. "
                    "Try again later, or raise gpuready_drain_timeout."
                )
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, LONGEST_PAUSE)

    def restore(self) -> None:
        if self.standing() == OURS:
            self.open()
