"""Train the guides' models on the GPUs, once nothing else of ours is running."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from . import FAILED, NOT_RUN, PASSED, Check, check
from .session import Session

# In the order of preference.
FRAMEWORKS = ("torch", "tensorflow", "jax", "mxnet")
# A desktop holds less.
MOST_MIB_IN_USE = 1024


def run(session: Session, earlier: list[Check]) -> Iterator[Check]:
    if not (wanted := session.expected["benchmark"]):
        return
    by_name = {each["name"]: each for each in earlier}
    present = [name for name in FRAMEWORKS if f"{name}-gpu" in by_name]
    framework = min(present, key=lambda name: by_name[f"{name}-gpu"]["status"] != PASSED, default=None)
    for model in wanted["models"]:
        if framework:
            needs = by_name[f"{framework}-gpu"]
            yield session.obstacle(model, needs) or _train(session, model, framework, needs)
        else:
            yield check(model, NOT_RUN, f"it needs one of {', '.join(FRAMEWORKS)} in gpuready_frameworks")


def _train(session: Session, model: str, framework: str, needs: Check) -> Check:
    wanted = session.expected["benchmark"]
    count = wanted["gpus"] or session.gpu_count
    if count > session.gpu_count:
        return check(model, FAILED, f"{count} GPUs are asked for, and the node has {session.gpu_count}")
    gpus = session.gpus[:count]
    if (in_use := max((gpu["memory_used_mib"] or 0 for gpu in gpus), default=0)) > MOST_MIB_IN_USE:
        return check(model, NOT_RUN, f"other programs hold {in_use} MiB of a GPU")
    argv = [f"{framework}-python", "benchmark.py", framework, "gpu", str(count), model]
    argv += [f"--memory={memory}"] if (memory := min((gpu["memory_mib"] or 0 for gpu in gpus), default=0)) else []
    argv += [f"--data={wanted['data']}"] if wanted["data"] else []
    done = session.on_gpus(model, shlex.join(argv), needs, '{"')
    if done["status"] != PASSED:
        return done
    figures = {**json.loads(done["detail"]), "gpus": [gpu["name"] for gpu in gpus], "stack": wanted["stack"]}
    return check(model, PASSED, _in_words(figures), benchmark=figures)


def _in_words(figures: dict[str, Any]) -> str:
    gpus = " and ".join(f"{count} x {name}" for name, count in Counter(figures["gpus"]).items())
    how = "{framework}, {batch} a batch on each, {data} data".format(**figures)
    return f"{figures['images_per_second']:.1f} images/s on {gpus} with {how}"
