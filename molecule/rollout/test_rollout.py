"""A fleet goes from Debian's driver 470 to 535. Each test starts from where the last left the nodes.

What the rollout did is read from outside it: from the log of the hooks that stand for a scheduler, and from dpkg's.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from gpuready.lab.programs import podman
from gpuready.rollout import journal

MOST, MOST_PER_RACK = 3, 1
LIMITS = (f"--max-unavailable={MOST}", f"--max-unavailable-per=rack={MOST_PER_RACK}")
BIN, PROJECT = Path(sys.executable).parent, Path(__file__).parents[2]
LAB = f"gpuready-lab-{os.environ['GPUREADY_LAB']}"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
# A site's own apt hook, which ruins the new driver and leaves the old one alone.
SABOTAGE = 'DPkg::Post-Invoke {"rm -f /usr/lib/x86_64-linux-gnu/nvidia/current/libcuda.so.535*";};'


class Scheduler:
    """Hooks that run on this machine."""

    def __init__(self, folder):
        self.log, self.journal, self.out = folder / "log", folder / "journal.jsonl", folder / "out"
        self.out.mkdir()
        self.log.touch()
        mark, note = f"{self.out}/$GPUREADY_NODE", f"$(date +%s) $GPUREADY_NODE >> {self.log}"
        hooks = {
            "drain": f"echo drain {note}; touch {mark}",
            "resume": f"echo resume {note}; rm {mark}",
            "is_drained": f"test -e {mark}",
            "is_idle": "true",
        }
        variables = {"gpuready_scheduler": "hooks", "gpuready_scheduler_host": "localhost", "gpuready_hooks": hooks}
        self.variables = ("-e", json.dumps(variables))

    def events(self):
        return [(verb, int(moment), node) for verb, moment, node in map(str.split, self.log.read_text().splitlines())]

    def drained(self):
        return sorted(path.name for path in self.out.iterdir())

    def most_at_once(self, group=lambda node: None):
        out, most = set(), 0
        for verb, _, node in self.events():
            out = out | {node} if verb == "drain" else out - {node}
            most = max([most, *Counter(map(group, out)).values()])
        return most


@pytest.fixture
def scheduler(tmp_path):
    return Scheduler(tmp_path)


@pytest.fixture
def command(inventory, scheduler):
    return ["rollout", "-i", inventory, f"--journal={scheduler.journal}", *scheduler.variables]


def on(node, script):
    return podman("exec", f"{LAB}.{node}", "sh", "-c", script)


def rack(node):
    return json.loads((PROJECT / f".cache/{LAB}/host_vars/{node}.json").read_text())["rack"]


def branch(node):
    """Once the module and libcuda agree on it."""
    module = on(node, "modinfo -F version $(find /lib/modules -path '*/dkms/*' -name 'nvidia*uvm.ko' | sed s/-uvm//)")
    assert on(node, "readlink -e /usr/lib/x86_64-linux-gnu/libcuda.so.1").endswith(f".so.{module}")
    return module.partition(".")[0]


def switches(node):
    """When dpkg began to unpack each module's package since the node was started, and that package's branch."""
    since = int(on(node, "stat -c %Y /etc/ssh/ssh_host_ed25519_key"))
    found = re.findall(
        r"(?m)^(\S+ \S+) (?:install|upgrade) nvidia\S*-kernel-dkms:\S+ \S+ (\d+)", on(node, "cat /var/log/dpkg.log")
    )
    moments = [(int(on(node, f"date -d '{moment}' +%s")), version) for moment, version in found]
    return [each for each in moments if each[0] >= since]


def states(done):
    return {name: each["state"] for name, each in json.loads(done.output)["hosts"].items()}


def test_check_shows_the_waves_and_changes_nothing(gpuready, command, scheduler, lab):
    done = gpuready(*command, *LIMITS, "--check", "--json")
    waves = json.loads(done.output)["waves"]
    assert waves[0] == [{"node": node, "canary": True} for node in ("n00", "n01", "n02")]
    assert sorted(each["node"] for wave in waves for each in wave) == sorted(lab)
    assert (done.status, scheduler.events(), scheduler.journal.exists()) == (0, [], False)


def test_a_bad_rollout_stops_at_the_canary_which_is_rolled_back(gpuready, command, scheduler, lab):
    for node in lab:
        on(node, f"echo '{SABOTAGE}' > /etc/apt/apt.conf.d/sabotage")
    done = gpuready(*command, "--max-failures=100%", "--json")
    for node in lab:
        on(node, "rm /etc/apt/apt.conf.d/sabotage")
    assert (done.status, states(done)) == (1, dict.fromkeys(lab, "staged") | {"n00": "rolled-back"})
    assert [(verb, node) for verb, _, node in scheduler.events()] == [("drain", "n00"), ("resume", "n00")]
    assert {node: [version for _, version in switches(node)] for node in lab} == {
        node: ["535", "470"] * (node == "n00") for node in lab
    }
    assert set(map(branch, lab)) == {"470"}


def test_a_good_rollout_finishes_though_its_controller_is_killed_again_and_again(gpuready, command, scheduler, lab):
    earlier = {node: len(switches(node)) for node in lab}

    def has_come_to(state):
        lines = journal.read(scheduler.journal) if scheduler.journal.exists() else []
        start = max((number for number, line in enumerate(lines) if line["event"] == "start"), default=0)
        return [line["node"] for line in lines[start:] if line.get("state") == state]

    def kill(when, how, *options):
        size = scheduler.journal.stat().st_size if options else -1
        arguments = [BIN / "gpuready", *command, *LIMITS, *options]
        with subprocess.Popen(arguments, cwd=PROJECT, env=ENVIRONMENT, start_new_session=True) as controller:
            while not (scheduler.journal.exists() and scheduler.journal.stat().st_size > size and when()):
                assert controller.poll() is None
                time.sleep(0.2)
            with suppress(ProcessLookupError):
                how(controller.pid)

    def is_unpacking():
        return any(len(switches(node)) > earlier[node] for node in has_come_to("changing"))

    def alone(pid):
        os.kill(pid, signal.SIGKILL)

    kill(lambda: has_come_to("staged"), lambda pid: os.killpg(pid, signal.SIGINT))
    kill(is_unpacking, lambda pid: os.killpg(pid, signal.SIGKILL), "--resume")
    other = gpuready(*command, f"--journal={scheduler.journal}.other", "-l", scheduler.drained()[0])
    assert (other.status, "is working on this node" in other.output) == (1, True)
    kill(lambda: has_come_to("returning"), alone, "--resume")
    kill(lambda: set(has_come_to("changing")) - {"n00", "n01", "n02"}, alone, "--resume")
    done = gpuready(*command, *LIMITS, "--resume", "--json")

    assert (done.status, states(done)) == (0, dict.fromkeys(lab, "done"))
    assert (scheduler.drained(), scheduler.most_at_once(), scheduler.most_at_once(rack)) == ([], MOST, MOST_PER_RACK)
    for node in lab:
        [(switched, version)] = switches(node)[earlier[node] :]
        [drained, resumed] = [moment for _, moment, each in scheduler.events() if each == node]
        assert (version, branch(node)) == ("535", "535")
        assert drained <= switched <= resumed


def test_nodes_that_match_are_not_drained(gpuready, command, scheduler, lab):
    done = gpuready(*command, "--json")
    assert (done.status, states(done), scheduler.events()) == (0, dict.fromkeys(lab, "matching"), [])


def test_two_workers_complete_one_rollout_between_them(gpuready, command, scheduler, tmp_path):
    # Each notes the jobs that it is sent.
    workers = [f"--worker=sh -c 'tee -a {tmp_path}/{name} | {BIN}/ansible-runner worker'" for name in "ab"]
    change = ("-e", "gpuready_module_options=NVreg_RestrictProfilingToAdminUsers=0", "-l", "n00,n01,n02,n03")
    done = gpuready(*command, *workers, *change, "--max-unavailable=1", "--json")
    assert (done.status, set(states(done).values())) == (0, {"done"})
    assert (len(scheduler.events()), scheduler.most_at_once()) == (8, 1)
    for name, shard in {"a": {"n00", "n02"}, "b": {"n01", "n03"}}.items():
        limits = re.findall(r'"limit": "([^"]*)"', (tmp_path / name).read_text())
        assert {node for each in limits for node in each.split(",")} == shard


def test_the_playbook_rolls_a_bad_canary_back_and_touches_no_other_node(playbook, scheduler):
    options = "/etc/modprobe.d/gpuready-nvidia.conf"
    before = on("n00", f"cat {options}")
    bad = {"gpuready_module_options": "NVreg_EnableMSI=0", "gpuready_site_check": f"! grep MSI {options}"}
    done = playbook(*scheduler.variables, "-e", json.dumps(bad), "-l", "n00,n03", name="playbooks/rollout.yml")
    assert (done.status, "A canary has failed: n00" in done.output) == (2, True)
    assert [(verb, node) for verb, _, node in scheduler.events()] == [("drain", "n00"), ("resume", "n00")]
    assert on("n00", f"cat {options}") == before


def test_a_node_that_hangs_is_passed_over(gpuready, command, playbook, scheduler):
    chosen = ("-l", "n01,n02", "-e", "gpuready_module_options=NVreg_EnableMSI=1")
    podman("pause", f"{LAB}.n01")
    try:
        done = gpuready(*command, *chosen, "--json")
        again = playbook(*scheduler.variables, *chosen[:2], name="playbooks/rollout.yml")
    finally:
        podman("unpause", f"{LAB}.n01")
    assert (done.status, states(done)) == (1, {"n01": "skipped", "n02": "done"})
    assert "These nodes do not have their stack: n01." in again.output
    assert [(verb, node) for verb, _, node in scheduler.events()] == [("drain", "n02"), ("resume", "n02")] * 2


def test_the_playbook_takes_the_waves_that_the_command_shows(gpuready, command, playbook, scheduler):
    chosen = ("-e", "gpuready_max_unavailable=2 gpuready_module_options=NVreg_EnableMSI=1", "-l", "n00,n01,n02,n03")
    waves = json.loads(gpuready(*command, *chosen, "--check", "--json").output)["waves"]
    assert playbook(*scheduler.variables, *chosen, name="playbooks/rollout.yml").status == 0
    seen = [(verb, node) for verb, _, node in scheduler.events()]
    for wave in waves:
        for verb in ("drain", "resume"):
            assert {seen.pop(0) for _ in wave} == {(verb, each["node"]) for each in wave}
    assert (len(waves), seen) == (3, [])
