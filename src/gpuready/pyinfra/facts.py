"""Each takes one command, and needs Python 3.8 or later on the host."""

from __future__ import annotations

from typing import Any, ClassVar

from pyinfra.api.exceptions import FactProcessError
from pyinfra.api.facts import FactBase

from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import with_gpu_names

from . import program


class Probe(FactBase[dict[str, Any]]):
    """What the host says, before the catalog is asked about it."""

    function: ClassVar = ("probe.facts", "gather")

    def command(self, python: str = "python3") -> str:
        return program.command(*self.function, python)

    def process(self, output: list[str]) -> dict[str, Any]:
        try:
            return program.answer(output)
        except ValueError as error:
            raise FactProcessError(error) from error


class Examination(Probe):
    """The probe's `facts`, and the doctor's `evidence`."""

    function: ClassVar = ("evidence.examine", "examine")


class GpuFacts(Probe):
    """What `gpuready facts --json` prints."""

    def process(self, output: list[str]) -> dict[str, Any]:
        return with_gpu_names(catalog.load(""), super().process(output))


class GpuDiagnosis(Examination):
    """What `gpuready doctor --json` prints."""

    def process(self, output: list[str]) -> dict[str, Any]:
        from ansible_collections.gpuready.stack.plugins.plugin_utils.doctor.diagnosis import diagnose

        return diagnose(catalog.load(""), **super().process(output))
