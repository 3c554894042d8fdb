"""A simulated fleet, which stands in for Ansible and the nodes. The engine and the nodes' records are the real ones."""

import random
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import asdict, dataclass, field

import pytest

from ansible_collections.gpuready.stack.plugins.module_utils.commands import StepError
from ansible_collections.gpuready.stack.plugins.module_utils.rollout import claim
from ansible_collections.gpuready.stack.plugins.plugin_utils.rollout.policy import Variables
from gpuready import Fleet
from gpuready.rollout import course, journal
from gpuready.rollout.engine import Engine
from gpuready.rollout.phases import Phases


class Killed(BaseException):
    pass


class Unreachable(Exception):  # noqa: N818
    pass


@dataclass
class Node:
    kind: str = "L4"
    rack: str = "a"
    # Any of: refused, down, unstageable, busy, bad, broken (it fails on the old stack too), vanishes, slow.
    fault: str = ""
    stack: str = "old"
    is_drained: bool = False
    switches: list = field(default_factory=list)
    drains: int = 0
    record: dict = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Simulation:
    """A `Launcher` that takes the steps of playbooks/tasks/rollout. Cancelled, it goes on as an orphan would."""

    def __init__(self, nodes, folder, seed=0):
        self.nodes = {f"n{number:02}": Node(**each) for number, each in enumerate(nodes)}
        self.path, self.random = folder / "journal.jsonl", random.Random(seed)
        self.most_drained, self.order, self.threads = Counter(), [], []
        self.hurry, self.watching = threading.Event(), threading.Lock()

    def rollout(self, kill_at=None, resume=False, abort=False, check=False, on_state=None, path=None, **settings):
        """With `kill_at`, the controller dies after it has written that many lines, and None is returned."""
        self.policy = asdict(Variables({f"gpuready_{name}": value for name, value in settings.items()}).policy())
        lines, path = iter(range(10**9)), path or self.path

        def on_event(event):
            if event.action == "rollout" and on_state:
                on_state(event.host, event.task)
            if event.action == "rollout" and next(lines) == kill_at:
                opened._file = None
                raise Killed

        fleet = Fleet("hosts", launch=self, on_event=on_event)
        with journal.opened(path, resume or abort) as opened, closing(Phases(fleet, (), {})) as phases:
            try:
                return course.run(Engine(fleet, phases, opened), list(self.nodes), check, abort)
            except Killed:
                return None

    def settle(self):
        for thread in self.threads:
            thread.join()

    def __call__(self, job, handle):
        threads = [threading.Thread(target=self._play, args=(name, job.variables, handle)) for name in job.limit]
        for thread in threads:
            thread.start()
        self.threads += threads
        for thread in threads:
            while thread.is_alive() and not job.cancel.is_set():
                thread.join(0.002)
        return 0

    def _play(self, name, variables, handle):
        node, run = self.nodes[name], claim.Run(**variables["_gpuready_run"])

        def tell(kind, action="rollout_step", **result):
            task = {"host": name, "task": action, "task_action": f"gpuready.stack.{action}", "res": result}
            handle({"event": f"runner_on_{kind}", "event_data": task})

        def step(event, *arguments):
            time.sleep(self.random.random() / 1000)
            with node.lock:
                record = node.record = event(node.record, run, *arguments)
            fact = {key: record[key] for key in ("state", "detail")} | {"is_claimed": record["state"][:4] == "stag"}
            tell("ok", **{} if event is claim.release else {"ansible_facts": {"gpu_rollout": fact}})
            return record["state"]

        try:
            if node.fault == "down":
                raise Unreachable
            if (phase := variables["_gpuready_phase"]) == "gate":
                tell("ok", "rollout_plan", ansible_facts={"gpu_rollout": self._gate(node, run)})
            elif phase == "stage":
                self._stage(node, step)
            elif phase == "turn":
                self._turn(name, node, run, variables, step)
            else:
                step(claim.release)
        except Unreachable:
            tell("unreachable", msg="no route")
        except StepError as error:
            tell("failed", msg=str(error))

    def _gate(self, node, run):
        if node.fault == "refused":
            raise StepError("refused")
        record = claim.look(node.record, run)
        is_claimed, was_out = run.owns(record) and record["state"][:4] == "stag", claim.is_out(record)
        state = "staged" if is_claimed and record["state"] == "staged" else "gated"
        return {
            "state": state if node.stack == "old" or was_out else "matching",
            "kind": node.kind,
            "labels": dict.fromkeys(self.policy["max_unavailable_per"], node.rack),
            "detail": "",
            "was_out": was_out,
            "is_claimed": is_claimed,
            "policy": self.policy,
        }

    def _stage(self, node, step):
        step(claim.claim, {"before": node.stack})
        if node.fault == "slow to stage":
            self.hurry.wait(20)
        step(*(claim.failed, "no build") if node.fault == "unstageable" else (claim.passed,))

    def _turn(self, name, node, run, variables, step):
        is_canary = {"__ansible_unsafe": name} in variables["_gpuready_turns"]["canaries"]
        state = step(*(claim.recall, "aborted") if variables.get("_gpuready_is_recalled") else (claim.begin, is_canary))
        if state == "draining":
            self._drain(name, node, run, True)
            if node.fault == "slow":
                self.hurry.wait(20)
            state = step(*(claim.failed, "busy") if node.fault == "busy" else (claim.passed,))
        for during, stack, faults in (("changing", "new", ("bad", "broken")), ("undoing", "old", ("broken",))):
            if state == during:
                self._switch(node, run, stack)
                state = step(*(claim.failed, "unverified") if node.fault in faults else (claim.passed,))
        if state == "returning":
            self._drain(name, node, run, False)
            step(claim.passed)

    def _switch(self, node, run, stack):
        with node.lock:
            claim.hold(node.record, run)
            assert node.is_drained
            if node.stack != stack:
                node.stack = stack
                node.switches.append(stack)
                time.sleep(self.random.random() / 300)
        if node.fault == "vanishes":
            node.fault = "down"
            raise Unreachable

    def _drain(self, name, node, run, is_drained):
        # A real orphan has a moment between its last step and the scheduler's command, which a thread would stretch.
        with node.lock, self.watching:
            claim.hold(node.record, run)
            node.drains += is_drained and not node.is_drained
            node.is_drained = is_drained
            self.order.append((name, is_drained))
            now = Counter(key for each in self.nodes.values() if each.is_drained for key in ("all", each.rack))
            self.most_drained |= now


@pytest.fixture(scope="session")
def simulation(tmp_path_factory):
    return lambda nodes, seed=0: Simulation(nodes, tmp_path_factory.mktemp("rollout"), seed)
