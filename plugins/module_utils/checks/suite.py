"""Which checks there are. Those that do not depend on each other run side by side."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

from . import Check, binaries, frameworks, samples, toolkit
from .session import Session

# A framework takes up to a gigabyte to import.
MOST_AT_ONCE = 4


def run(session: Session) -> list[Check]:
    """Each group is a generator, so it does nothing until a thread takes it up."""
    groups = [
        toolkit.nvcc(session),
        binaries.toolkit(session),
        samples.cuda(session),
        samples.cudnn(session),
        toolkit.cmake(session),
        toolkit.bazel(session),
    ]
    for framework in session.expected["frameworks"]:
        groups += [frameworks.computation(session, framework), binaries.framework(session, framework)]
    groups.append(frameworks.keras(session))
    with ThreadPoolExecutor(min(MOST_AT_ONCE, len(os.sched_getaffinity(0)))) as pool:
        return [each for results in pool.map(lambda group: [*group], groups) for each in results]
