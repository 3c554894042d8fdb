"""A rollout's journal as the page draws it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.report import printable


def timeline(journal: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Each node's `steps` are [seconds from the start, state], and last until the next."""
    nodes: dict[str, dict[str, Any]] = {}
    found: dict[str, Any] = {}
    try:
        for line in journal:
            start = found.setdefault("start", float(line["time"]))
            found["seconds"] = seconds = max(round(line["time"] - start, 1), found.get("seconds", 0))
            if line["event"] == "start":
                found.update(result="unfinished", detail="")
            elif line["event"] == "end":
                found.update(result=printable(line["result"]), detail=printable(line.get("detail") or ""))
            elif line["event"] == "node":
                node = nodes.setdefault(line["node"], {"name": printable(line["node"]), "canary": False, "steps": []})
                node["steps"].append([seconds, printable(line["state"])])
                node["canary"] |= bool(line.get("canary"))
                node["detail"] = printable(line.get("detail") or "")
        return {**found, "result": found["result"], "nodes": list(nodes.values())}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"That is not a rollout's journal ({type(error).__name__}: {error}).") from error
