"""What every check needs: a shell, what to expect, and its turn at the GPUs."""

from __future__ import annotations

import re
import shlex
import threading
from typing import Any, Callable

from ..commands import Result
from . import FAILED, NOT_RUN, PASSED, Check, check

TIME_LIMIT = 600
# Exit statuses: that by which our programs say that they cannot run here, and timeout's.
CANNOT_RUN, TIMED_OUT = 77, 124
WITHOUT_GPUS = "export CUDA_VISIBLE_DEVICES= JAX_PLATFORMS=cpu"
# Every GPU, however small, in nvidia-smi's order; no more of its memory than is needed; no port open to the network.
WITH_GPUS = (
    "unset CUDA_VISIBLE_DEVICES; export CUDA_DEVICE_ORDER=PCI_BUS_ID TF_MIN_GPU_MULTIPROCESSOR_COUNT=1 "
    "TF_FORCE_GPU_ALLOW_GROWTH=true XLA_PYTHON_CLIENT_PREALLOCATE=false NCCL_SOCKET_IFNAME=lo"
)
# Not the "round-off errors" of which TensorFlow tells at each start.
ERROR = re.compile("error(?!s)|fatal|undefined", re.IGNORECASE)
Shell = Callable[[str], Result]


class Session:
    """`shell` runs a command line beside the programs' sources. `gpus` are nvidia-smi's, if they answer."""

    def __init__(self, shell: Shell, expected: dict[str, Any], gpus: list[dict[str, Any]]) -> None:
        self.shell = shell
        self.expected = expected
        self.gpus = gpus
        # A GPU in exclusive mode admits one process, and a small one has memory for few.
        self._turn = threading.Lock()

    @property
    def gpu_count(self) -> int:
        """With MIG, CUDA shows a process one instance and nothing else."""
        return 1 if any(gpu["mig"] for gpu in self.gpus) else max(len(self.gpus), 1)

    @property
    def targets(self) -> list[str]:
        """The architectures to compile for, as `61`."""
        return [each.replace(".", "") for each in self.expected["targets"]]

    @property
    def standard(self) -> str:
        """The compilers that go with CUDA before 11 may default to C++98."""
        return "-std=c++11" * (int(self.expected["cuda"].partition(".")[0]) < 11)

    def nvcc(self, *arguments: str) -> str:
        flags = [f"-gencode=arch=compute_{each},code=[sm_{each},compute_{each}]" for each in self.targets]
        return shlex.join(
            [self.expected["nvcc"], "-Wno-deprecated-gpu-targets", *flags, *self.standard.split(), *arguments]
        )

    def attempt(self, name: str, command: str, *wanted: str) -> Check:
        """A check passes if its command succeeds and its last line has all that is wanted, such as versions."""
        return _judged(name, self.shell(f"{WITHOUT_GPUS}; {command}"), wanted)

    def on_gpus(self, name: str, command: str, needs: Check, *wanted: str) -> Check:
        if obstacle := self.obstacle(name, needs):
            return obstacle
        with self._turn:
            return _judged(name, self.shell(f"{WITH_GPUS}; {command}"), wanted)

    def obstacle(self, name: str, needs: Check) -> Check | None:
        """The end of a check that cannot have the GPUs, or that builds on one which has not passed."""
        if no_gpu := self.expected["no_gpu"]:
            return check(name, no_gpu["status"], no_gpu["detail"])
        return None if needs["status"] == PASSED else check(name, NOT_RUN, f"it needs {needs['name']} to pass")


def _judged(name: str, done: Result, wanted: tuple[str, ...]) -> Check:
    last = "".join(done.output.strip().splitlines()[-1:])
    if done.status == CANNOT_RUN:
        return check(name, NOT_RUN, last)
    if done.status == TIMED_OUT:
        return check(name, FAILED, f"it had not ended after {TIME_LIMIT} s")
    if done.status:
        lines = [line.strip() for line in f"{done.output}\n{done.errors}".splitlines() if line.strip()]
        telling = list(filter(ERROR.search, lines)) or lines or [f"exit status {done.status}"]
        return check(name, FAILED, " | ".join(telling[-4:])[-800:])
    if wrong := [each for each in wanted if not re.search(rf"{re.escape(each)}(?!\d)", last)]:
        return check(name, FAILED, f"expected {', '.join(wrong)}, found {last or 'nothing'}")
    return check(name, PASSED, last)
