"""What a build's log says: how far it has come, and why it failed."""

from __future__ import annotations

import os
import re

# Bazel's and Ninja's [12 / 345], and the [ 67%] of CMake's makefiles.
COUNT = re.compile(r"^\[ *([\d,]+ ?/ ?[\d,]+|\d+%)\]")
ERROR = re.compile(
    r"(?i:(?<![\w/.-])(error|fatal)( [\w#-]+)? ?:)|^\w+Error\b|^CMake Error|undefined reference"
    r"|\*\*\* |\bKilled\b|No space left|: not found$"
)
OUT_OF_MEMORY = re.compile(r"\bKilled\b|[Oo]ut of memory|OutOfMemory|memory exhausted")
LAST_BYTES, LONGEST_LINE = 1 << 20, 200
MOST_ERROR_LINES, LINES_PER_ERROR, LAST_LINES = 9, 3, 4


def tail(path: str, start: int) -> list[str]:
    """The last lines after an offset, less colours and the passwords in URLs."""
    with open(path, "rb") as file:
        file.seek(max(start, os.path.getsize(path) - LAST_BYTES))
        text = file.read().decode(errors="replace")
    text = re.sub(r"\x1b\[[\d;]*\w|[\x00-\x08\x0e-\x1f]|(?<=://)[^/\s]+@", "", text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def count(lines: list[str]) -> str:
    """A plain makefile counts nothing, so there it is the last line."""
    counts = (match[1] for match in map(COUNT.match, reversed(lines)) if match)
    return next(counts, "".join(lines[-1:])[:60])


def cause(lines: list[str]) -> str:
    """The first errors, which cause the later ones, each with what follows it; and the end."""
    errors = [number for number, line in enumerate(lines) if ERROR.search(line)]
    near = sorted({number + after for number in errors for after in range(LINES_PER_ERROR)})
    chosen = {*near[:MOST_ERROR_LINES], *range(len(lines))[-LAST_LINES if errors else -MOST_ERROR_LINES :]}
    shown = [_shortened(line) for number, line in enumerate(lines) if number in chosen]
    if any(map(OUT_OF_MEMORY.search, lines)):
        shown.insert(0, "It may have run out of memory: set a lower gpuready_build_jobs.")
    return "\n".join(shown)


def _shortened(line: str) -> str:
    """A compiler's message comes after a long path."""
    half = LONGEST_LINE // 2
    return line if len(line) <= LONGEST_LINE else f"{line[: half // 2]} ... {line[-half - half // 2 :]}"
