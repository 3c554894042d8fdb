"""gpuready's probe as pyinfra facts, for its own `status` and for your deploys. See docs/status.md."""

from .facts import GpuDiagnosis, GpuFacts

__all__ = ["GpuDiagnosis", "GpuFacts"]
