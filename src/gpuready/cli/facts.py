"""`facts`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from .hosts import fleet_options, timeout_option, watched
from .shared import catalog_option, json_option, root_option, show, show_hosts

if TYPE_CHECKING:
    from ..fleet import Fleet


@click.command()
@root_option
@fleet_options(required=False)
@timeout_option
@catalog_option
@json_option
def facts(root: str | None, fleet: Fleet | None, timeout: float, site: str, as_json: bool) -> None:
    """Show the GPUs and the software around them: of this machine, of a tree, or per host with -i."""
    if fleet:
        if root:
            raise click.UsageError("--root and --inventory cannot be given together.")
        with watched(fleet) as fleet:
            results = fleet.facts(timeout, catalog=site)
        show_hosts(results, as_json, _text)
        return
    from ansible_collections.gpuready.stack.plugins.module_utils.probe.facts import gather
    from ansible_collections.gpuready.stack.plugins.plugin_utils import catalog, node

    found = node.with_gpu_names(catalog.load(site), gather(root or "/"))
    show(found, as_json, lambda: _text(found))


def _text(found: Mapping[str, Any]) -> str:
    from ansible_collections.gpuready.stack.plugins.plugin_utils import report

    def gpu(each: Mapping[str, Any]) -> str:
        memory = f", {each['live']['memory_mib']} MiB" if each["live"] and each["live"]["memory_mib"] else ""
        capability = each["compute_capability"] or "unknown"
        return f"{each['name']}, compute capability {capability}, bound to {each['bound_to'] or 'nothing'}{memory}"

    def kernel(release: str, state: Mapping[str, Any]) -> str:
        marks = {
            "next boot": release == found["kernel"]["next_boot"],
            "headers": state["headers"],
            "NVIDIA module": state["module"],
        }
        return ", ".join(mark for mark, holds in marks.items() if holds)

    smi, bazel = found["nvidia_smi"], found["bazel"]
    sections = {
        "GPU": [(each["address"], gpu(each)) for each in found["gpus"]],
        "driver": [
            (state.replace("_", " "), found["driver"][state] or "none")
            for state in ("loaded", "installed", "next_boot")
        ],
        "nvidia-smi": [(smi["state"], smi["error"] or f"CUDA up to {smi['cuda']}")],
        "nouveau": [(state, ", ".join(found["nouveau"][state]) or "no") for state in ("loaded", "blacklisted")],
        "kernel": [(found["kernel"]["running"] or "unknown", "running")]
        + [(release, kernel(release, state)) for release, state in found["kernel"]["installed"].items()],
        "Secure Boot": [("on" if found["secure_boot"]["enabled"] else "off", "")],
        "CUDA": [
            (each["version"] or "unknown", each["path"] + " (default)" * each["default"]) for each in found["toolkits"]
        ],
        "cuDNN": [(each["version"], each["headers"]) for each in found["cudnn"]],
        "NCCL": [(each["version"], each["headers"]) for each in found["nccl"]],
        "Bazel": [(bazel["version"] or "unknown", bazel["path"])] if bazel else [],
        "compilers": [(f"{name} {each['version'] or ''}", each["path"]) for name, each in found["compilers"].items()],
    }
    return report.grouped(
        [(title, name, detail) for title, rows in sections.items() for name, detail in rows or [("none", "")]]
    )
