"""The names that `gpuready` exports. See docs/api.md."""

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError

from .access import Access
from .events import Event, Kind
from .fleet import Fleet
from .inventory.hosts import Host
from .results import Bundle, Check, Diagnosis, Finding, Health, Plan, Result, Results, Run, Status
from .rollout.results import Rollout

__all__ = [
    "Access",
    "Bundle",
    "Check",
    "Diagnosis",
    "Event",
    "Finding",
    "Fleet",
    "GpureadyError",
    "Health",
    "Host",
    "InputError",
    "Kind",
    "Plan",
    "Result",
    "Results",
    "Rollout",
    "Run",
    "Status",
]
