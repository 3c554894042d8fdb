"""Plans and findings as text for people, shared by the playbook's summary and the command line."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from tabulate import tabulate

from .findings import REFUSE

TITLES = {"driver": "driver", "cuda": "CUDA", "cudnn": "cuDNN", "nccl": "NCCL", "bazel": "Bazel"}
REFUSED = "Refused; nothing was changed."
BROKEN = "The GPUs do not work, or will not after the next boot."
Rows = list[tuple[str, str, str]]


def printable(text: object) -> str:
    """Without control characters, which a node could send to a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", str(text))


def table(rows: Sequence[Sequence[str]], headers: Sequence[str] = ()) -> str:
    """The last column wraps."""
    clean = [[printable(cell) for cell in row] for row in rows]
    if not clean:
        return ""
    taken = sum(max(map(len, column)) + 2 for column in list(zip(*clean, strict=True))[:-1])
    widths = [None] * (len(clean[0]) - 1) + [max(shutil.get_terminal_size((120, 0)).columns - taken - 2, 40)]
    style = "simple" if headers else "plain"
    return tabulate(
        clean,
        headers,
        style,
        maxcolwidths=widths,
        disable_numparse=True,
        break_long_words=False,
        break_on_hyphens=False,
    )


def stack_rows(answer: Mapping[str, Any], key: str = "stack") -> Rows:
    stack, rows = answer[key] or {}, []
    named = {layer: f"{title} {stack[layer]}" for layer, title in TITLES.items() if stack.get(layer)}
    for each in stack.get("frameworks", ()):
        named[each["name"]] = f"{each['name']} {each['version']}" + (f"+{each['variant']}" if each["variant"] else "")
    details = {each["name"]: _surroundings(each) for each in stack.get("frameworks", ())}
    details.update({"driver": f"{stack['kernel_module']} module"} if stack.get("kernel_module") else {})
    for layer, name in named.items():
        origin, reason = (
            (answer["sources"].get(layer), answer["reasons"].get(layer)) if key == "stack" else (None, None)
        )
        facts = ", ".join(filter(None, (origin, details.get(layer))))
        rows.append((key, name, ": ".join(filter(None, (facts, reason)))))
    return rows


def _surroundings(framework: Mapping[str, Any]) -> str:
    wordings = {"python": "Python", "runtime": "with its own CUDA"}
    return ", ".join(f"{wording} {framework[key]}" for key, wording in wordings.items() if framework.get(key))


def finding_rows(findings: Iterable[Mapping[str, Any]], with_sources: bool = False) -> Rows:
    """Findings that share a remedy have it once, below them."""
    rows = []
    for remedy, alike in groupby(findings, key=lambda finding: finding["remedy"]):
        for finding in alike:
            rows.append((finding["severity"], finding["rule"], sentence(finding["message"])))
            rows += [("", "source", finding["source"])] * with_sources
        rows.append(("", "remedy", remedy))
    return rows


def answer_rows(answer: Mapping[str, Any], with_sources: bool = False) -> Rows:
    conflict = [("conflict", "", " with ".join(answer["conflict"]))] if len(answer["conflict"]) > 1 else []
    return [
        *stack_rows(answer),
        *finding_rows(answer["findings"], with_sources),
        *conflict,
        *stack_rows(answer, "nearest"),
    ]


def plan_rows(plan: Mapping[str, Any], is_done: bool = False) -> Rows:
    """The reasons for each version matter before a run, and crowd out its result afterwards."""
    change_label = "changed" if is_done else "to change"
    if plan.get("left_alone"):
        return [("GPU", "none", f"left alone: {plan['left_alone']}")]
    rows = [("GPU", name, kind.removesuffix(")")) for name, _, kind in (gpu.partition(" (") for gpu in plan["gpus"])]
    rows += answer_rows({**plan, "reasons": {}} if is_done else plan)
    changes = [(change_label, role, "; ".join(change["why"])) for role, change in plan["changes"].items()]
    changes += [(change_label, "reboot", "with consent")] if plan.get("reboot") else []
    return rows + (changes or [(change_label, "nothing", "")])


def grouped(rows: Rows) -> str:
    """A table that names each group of rows once."""
    labels = ["" if index and row[0] == rows[index - 1][0] else row[0] for index, row in enumerate(rows)]
    return table([(label, *row[1:]) for label, row in zip(labels, rows, strict=True)])


def refusal(answer: Mapping[str, Any], heading: str = REFUSED) -> str:
    reasons = {each["message"]: each for each in answer["findings"] if each["severity"] == REFUSE}.values()
    remedies = dict.fromkeys(each["remedy"] for each in reasons)
    return "\n".join(
        [
            heading,
            *(f"{sentence(each['message'])} [{each['rule']}]" for each in reasons),
            *remedies,
        ]
    )


def sentence(message: str) -> str:
    # Names such as cuDNN, torch and nvcc keep their own case.
    return (message.capitalize()[0] + message[1:] if re.match(r"(the|no|driver|fabric) ", message) else message) + "."
