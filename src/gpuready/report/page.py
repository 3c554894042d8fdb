"""One HTML file that needs nothing else. The hosts' text is in it only as JSON, which the script shows as text."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Template
from typing import Any

from ansible_collections.gpuready.stack.plugins.plugin_utils.report import TITLES

from .snapshot import Snapshot
from .summary import LEVELS, Problem
from .timeline import timeline

PARTS = Path(__file__).with_name("assets")
NOTHING_ELSE = "default-src 'none'; base-uri 'none'; img-src data:"
SCRIPTS = ("shared.js", "map.js", "findings.js", "timeline.js", "nodes.js", "main.js")


def html(snapshot: Snapshot, journal: Iterable[Mapping[str, Any]] | None = None) -> str:
    """`journal` is the lines of a rollout's."""
    numbers: dict[Problem, int] = {}
    nodes = [
        {**vars(host), "problems": [numbers.setdefault(each, len(numbers)) for each in host.problems]}
        for host in snapshot.summaries
    ]
    data = {
        "time": snapshot.time.isoformat(),
        "titles": TITLES,
        "levels": LEVELS,
        "nodes": nodes,
        "problems": [vars(each) for each in numbers],
        "rollout": None if journal is None else timeline(journal),
    }
    style, script = _part("page.css"), "\n".join(['"use strict";', *map(_part, SCRIPTS)])
    return Template(_part("page.html")).substitute(
        # Without a <, nothing in it can end its element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=style,
        script=script,
        policy=f"{NOTHING_ELSE}; style-src {_hash(style)}; script-src {_hash(script)}",
    )


def _part(name: str) -> str:
    return (PARTS / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
