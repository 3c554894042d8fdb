"""What `gpuready remove` takes away: only what gpuready has put there."""

from __future__ import annotations

from typing import Any

from ...module_utils import layout
from ..findings import Notes
from ..node import Node
from ..parts import ADOPTED
from ..settings import Settings
from .driver.loading import refuse_while_busy

WANTS = f"{layout.UNITS}/multi-user.target.wants"


def removal(node: Node, settings: Settings, notes: Notes) -> dict[str, Any] | None:
    managed, facts, driver = node.managed, node.facts, node.installed_driver
    files = [path for path, text in managed["files"].items() if layout.BANNER in (text or "")]
    files += [path for path in managed["files"] if path.endswith("/nvcc.profile")]
    if not (files or managed["leftovers"] or managed["held"]):
        return None
    is_ours = bool(driver and driver.origin != ADOPTED and _was_installed_by_us(node))
    why = [f"remove {driver}"] * is_ours
    if driver and not is_ours:
        message = f"{driver} stays, as the node has no record that gpuready installed it"
        notes.warn("left-alone", "driver", message, "Remove it with the tool that installed it.")
    why += [f"purge {len(managed['added_packages'])} packages"] * bool(managed["added_packages"])
    why += ["give nouveau back"] * (layout.BLACKLIST in files) + [f"delete {layout.HOME} and gpuready's settings"]
    is_loaded = is_ours and facts["system"]["own_kernel"] and bool(facts["driver"]["loaded"])
    is_blocked = is_loaded and bool(node.jobs) and not settings.stop_workloads
    if is_blocked and not settings.reboot:
        refuse_while_busy(notes, node, f"{driver} cannot be removed")
    toolkits = [layout.toolkit(version) for version in node.toolkit_series()]
    ours = (f"{layout.HOME}/", *toolkits, "../../")
    units = [unit for unit in layout.SERVICES if is_ours or unit.startswith("gpuready-")]
    tools = list(facts["workstation"]["services"])
    has_initramfs = facts["nouveau"]["initramfs"] and (is_ours or {layout.BLACKLIST, layout.MODULE_OPTIONS} & {*files})
    can_load_nouveau = is_ours and facts["system"]["own_kernel"] and not is_blocked
    return {
        "why": why,
        "files": [],
        "pending": [f"{driver} is still loaded"] * is_blocked,
        "paths": [
            *files,
            *(path for path, target in managed["links"].items() if target.startswith(ours)),
            *(f"{WANTS}/{unit}" for unit in (*units, *tools)),
        ],
        "toolkits": toolkits,
        "stop": tools,
        "has_build_user": managed["builds"]["has_user"],
        "sign_tool": layout.SIGN_TOOL if facts["secure_boot"]["key"]["sign_tool"] == layout.SIGN_TOOL else None,
        "may_reboot": settings.reboot,
        "switch": {
            "new": {"replaces_runfile": is_ours and bool(driver and driver.is_runfile), "removes_added": True},
            "old": None,
            "unload": is_loaded and not is_blocked,
            "is_replacing": is_loaded,
            "load": ["nouveau"] * can_load_nouveau,
            "stop_workloads": settings.stop_workloads,
            # By then the settings are gone, so a module that will not unload is left to the next boot.
            "may_reboot": True,
            "initramfs_of": list(facts["kernel"]["installed"]) if has_initramfs else [],
        },
        "last": [layout.CACHE, layout.STATE, layout.HOME],
    }


def _was_installed_by_us(node: Node) -> bool:
    driver = node.installed_driver
    assert driver
    if not driver.packaging:
        return bool(driver.folder)
    names = {driver.packaging.module_package, *driver.packaging.signed_among(node.facts["packages"])}
    return bool(names & {*node.managed["added_packages"]})
