"""Made-up fleets and rollouts, from the status of a lab node. Run it to write the page that the docs show."""

import copy
import heapq
import json
import random
import sys
from datetime import UTC, datetime
from pathlib import Path

from gpuready import Status
from gpuready.report import Snapshot, html

SAMPLE = Path(__file__).parent / "data/status-1.json"
START = datetime(2027, 1, 12, 9, 30, tzinfo=UTC)
NEW = {"driver": "580.95.05", "cuda": "12.9", "cudnn": "9.10.2", "nccl": "2.27.7", "torch": "2.8.0"}
OLD = {"driver": "535.309.01", "cuda": "12.2", "cudnn": "9.10.2", "nccl": "2.26.5", "torch": "2.7.1"}
SERVING = {"driver": "580.95.05", "cuda": "13.0", "cudnn": "9.17.0", "nccl": "2.28.9", "jax": "0.8.0"}
KINDS = [("train", "H100 SXM5 80GB", 8, NEW)] * 5 + [("serve", "L4", 4, SERVING)] * 3 + [("dev", "Tesla P4", 2, OLD)]
OFF_THE_BUS = {
    "rule": "fallen-off-the-bus",
    "severity": "refuse",
    "message": "the GPU at 0000:3b:00.0 has fallen off the bus (Xid 79)",
    "remedy": "Power the machine off and on, then check the power supply, the cooling and the PCIe slot.",
    "source": "https://docs.nvidia.com/deploy/xid-errors/",
}


def node(model, count, installed, groups=()):
    found = json.loads(SAMPLE.read_text())["hosts"]["p4"]
    layers = dict(list(installed.items())[:4])
    frameworks = [{"name": name, "version": installed[name]} for name in installed.keys() - layers.keys()]
    found["driver"].update(dict.fromkeys(("loaded", "installed", "next_boot"), installed["driver"]))
    found["kernel"]["running"] = found["kernel"]["next_boot"]
    found["gpus"] = [{**found["gpus"][0], "name": model, "answers": True} for _ in range(count)]
    found["findings"] = [each for each in found["findings"] if each["rule"] == "end-of-life" and installed is OLD]
    found.update(health="healthy", groups=list(groups), installed=copy.copy(installed), changes={}, checks=[])
    return Status(found, stack={**layers, "frameworks": frameworks})


def ailing(status, health):
    if health == "unreachable":
        message = "Failed to connect to the host via ssh: Connection timed out during banner exchange"
        return Status(health=health, groups=status["groups"], via="pyinfra", failed=True, msg=message)
    changes = {
        "broken": {"diagnosis": {"verdict": "refuse", "findings": [OFF_THE_BUS], "not_checked": []}},
        "drifted": {"changes": {"nccl": ["restore the missing files of nccl"]}},
        "pending": {"pending": [f"driver 570.133.20 is loaded and {status.installed['driver']} is installed"]},
    }
    status["gpus"][0]["answers"] = health != "broken"
    return Status(status, health=health, **changes.get(health, {}))


def fleet(size):
    chance, hosts = random.Random(size), {}
    odds = {"healthy": 955, "broken": 5, "unreachable": 4, "drifted": 14, "pending": 22}
    for index in range(size):
        role, *kind = KINDS[index * len(KINDS) // size]
        health = chance.choices(list(odds), list(odds.values()))[0] if index > 2 else list(odds)[index]
        hosts[f"{role}-{index:04}"] = ailing(node(*kind, groups=[role, f"rack_{index // 40:02}"]), health)
    return Snapshot(hosts, START)


def journal(names, at_once):
    """The first is the canary, and the third is rolled back."""
    chance, start = random.Random(1), START.timestamp() - 4 * 3600
    lines, free = [{"time": start, "event": "start", "format": 1}], [start + 400] * at_once

    def note(name, time, state, **more):
        lines.append({"time": time, "event": "node", "node": name, "state": state, "detail": "", **more})

    for index, name in enumerate(names):
        note(name, start + 5, "staging", canary=index == 0)
        note(name, start + chance.uniform(200, 380), "staged")
        time = heapq.heappop(free)
        for state, seconds in [("draining", 300), ("changing", 120), *[("undoing", 90)] * (index == 2)]:
            note(name, time, state)
            time += seconds * chance.uniform(0.5, 1.5)
        note(name, time, *["rolled-back" if index == 2 else "done"], detail="The check gpu failed." * (index == 2))
        free = [*free, time] if index else [time] * at_once
        heapq.heapify(free)
    lines.append({"time": max(free), "event": "end", "result": "incomplete", "detail": "One node was rolled back."})
    return sorted(lines, key=lambda line: line["time"])


if __name__ == "__main__":
    made = fleet(int(sys.argv[1]))
    print(html(made, journal([name for name in made.hosts if not name.startswith("dev")], len(made.hosts) // 25 + 1)))
