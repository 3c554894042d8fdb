"""Slurm, Kubernetes, a site's own commands, and no scheduler at all."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from .. import records
from ..commands import Commands, StepError, gist
from ..probe.machine import Machine, find
from ..probe.users import users
from .scheduler import IN_SERVICE, OURS, THEIRS, Scheduler


class Slurm(Scheduler):
    REASON = "gpuready rollout"

    def standing(self) -> str:
        listing = self.run("scontrol", "--all", "show", "node", self.node)
        # To scontrol, a name may be a whole range of nodes.
        if [line.split()[0] for line in listing.splitlines() if line.startswith("NodeName=")] != [
            f"NodeName={self.node}"
        ]:
            raise StepError(f"Slurm has no node {self.node!r}. Set gpuready_scheduler_name.")
        if not find(r"^\s*State=\S*?(?<![A-Z_])(DRAIN|DOWN|FAIL)", listing):
            return IN_SERVICE
        # Slurm adds to a reason when the node stops responding.
        return OURS if (find(r"^\s*Reason=(.*)", listing) or "").startswith(self.REASON) else THEIRS

    def jobs(self) -> list[str]:
        listing = self.run("squeue", "--all", "--noheader", f"--nodelist={self.node}", "--format=%i")
        return [f"job {each}" for each in listing.split()]

    def close(self) -> None:
        self.run("scontrol", "update", f"NodeName={self.node}", "State=DRAIN", f"Reason={self.REASON}")

    def open(self) -> None:
        self.run("scontrol", "update", f"NodeName={self.node}", "State=RESUME")


class Kubernetes(Scheduler):
    """The API server notes who has set each field, and forgets it when someone else changes that field."""

    MANAGER = "gpuready"
    # The pods of these are started again elsewhere, or belong to the node. Any other pod is a job.
    NOT_JOBS = ("ReplicaSet", "StatefulSet", "ReplicationController", "DaemonSet", "Node")

    def __init__(self, run: Commands, node: str, kubectl: Sequence[str], evict_options: Sequence[str]) -> None:
        super().__init__(run, node)
        self.kubectl, self.evict_options = kubectl, evict_options

    def standing(self) -> str:
        found = self._get("node", "--show-managed-fields", "--", self.node)
        if not found["spec"].get("unschedulable"):
            return IN_SERVICE
        setters = [
            each["manager"]
            for each in found["metadata"].get("managedFields", ())
            if "f:unschedulable" in each["fieldsV1"].get("f:spec", {})
        ]
        return OURS if setters == [self.MANAGER] else THEIRS

    def jobs(self) -> list[str]:
        selector = f"spec.nodeName={self.node},status.phase!=Succeeded,status.phase!=Failed"
        pods = [
            each["metadata"] for each in self._get("pods", "--all-namespaces", "--field-selector", selector)["items"]
        ]
        return [
            f"pod {pod['namespace']}/{pod['name']}"
            for pod in pods
            if not any(owner["kind"] in self.NOT_JOBS for owner in pod.get("ownerReferences", ()))
        ]

    def close(self) -> None:
        """Applied, and not patched, since a patch is not noted for a node that has no such notes yet."""
        cordon = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.node}, "spec": {"unschedulable": True}}
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(cordon, file)
            file.flush()
            options = ("--server-side", "--force-conflicts", f"--field-manager={self.MANAGER}")
            self.run(*self.kubectl, "apply", *options, f"--filename={file.name}")

    def open(self) -> None:
        self.run(*self.kubectl, "uncordon", "--", self.node)

    def evict(self, seconds: int) -> None:
        """kubectl asks for each eviction again for as long as a disruption budget forbids it."""
        options = ("--ignore-daemonsets", f"--timeout={seconds}s", *self.evict_options)
        self.run(*self.kubectl, "drain", *options, "--", self.node)

    def _get(self, *words: str) -> Any:
        return json.loads(self.run(*self.kubectl, "get", "--output=json", *words))


class Hooks(Scheduler):
    """The site's commands cannot say whose a drain is, so a file is written before ours and deleted after it."""

    def __init__(self, run: Commands, node: str, commands: Mapping[str, str]) -> None:
        super().__init__(run, node)
        self.commands = commands
        home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        self.mark = f"{home}/gpuready/drained/{quote(node, safe='')}.node"

    def standing(self) -> str:
        if not self._holds("is_drained"):
            return IN_SERVICE
        return OURS if os.path.exists(self.mark) else THEIRS

    def jobs(self) -> list[str]:
        return [] if self._holds("is_idle") else ["whatever the is_idle hook waits for"]

    def close(self) -> None:
        records.write_text(self.mark, "")
        self._holds("drain", answers=(0,))

    def open(self) -> None:
        self._holds("resume", answers=(0,))

    def restore(self) -> None:
        super().restore()
        if os.path.exists(self.mark):
            os.remove(self.mark)

    def _holds(self, hook: str, answers: Sequence[int] = (0, 1)) -> bool:
        done = self.run.attempt("sh", "-c", self.commands[hook], GPUREADY_NODE=self.node)
        if done.status not in answers:
            raise StepError(f"The {hook} hook ended with status {done.status}.\n{gist(done.output + done.errors)}")
        return not done.status


class Processes(Scheduler):
    """With no scheduler nothing can be kept from starting, and the jobs are the programs that have a GPU open."""

    def __init__(self, run: Commands, node: str, may_stop: bool) -> None:
        super().__init__(run, node)
        self.may_stop = may_stop

    def standing(self) -> str:
        return OURS

    def jobs(self) -> list[str]:
        found = [] if self.may_stop else users(Machine())
        return [f"{each['name']} ({each['pid']})" for each in found if not each["daemon"]]

    def close(self) -> None:
        pass

    def open(self) -> None:
        pass
