"""`status` on hosts that are this machine, with stand-ins for their Python, ssh and sudo where a test needs one."""

import json
import socket
import sys
import threading
import time

import pytest
from support import DATA, run, run_json

from ansible_collections.gpuready.stack.plugins.plugin_utils import planner
from gpuready import Access, Fleet, GpureadyError, Health

HERE = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
# Whatever asks a package source fails.
NOWHERE = "http://127.0.0.1:9"
WISHES = {"gpuready_lock": "none", "gpuready_conda_channel": NOWHERE, "gpuready_pypi_index": NOWHERE}
BUSY_AND_STALE = {"loaded": "535.261.03", "users": [{"pid": 7, "name": "python", "daemon": False}]}
SU = 'while [ "$1" != -c ]; do shift; done; exec /bin/sh "$@"'
SUDO = """
while [ "$1" != /bin/sh ]; do [ "$1" = -p ] && prompt=$2; shift; done
while printf %s "$prompt" >&2; read -r password || exit 1; echo "$password" >> "$0.tried"; [ "$password" != sesame ]
do :; done
exec "$@"
"""


class Hosts:
    def __init__(self, folder):
        self.folder, self.hosts = folder, {}

    def program(self, name, text):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return str(path)

    def add(self, name, facts=None, **variables):
        """With `facts`, the host's probe answers with them, amid a login's chatter."""
        if facts:
            (self.folder / f"{name}.out").write_text(f"Welcome\ngpuready:{json.dumps(facts)}\nGoodbye\n")
            variables["ansible_python_interpreter"] = self.program(name, 'cat >/dev/null; cat "$0.out"')
        self.hosts[name] = {**HERE, **WISHES, **variables}

    def behind(self, name, ssh, **variables):
        self.add(name, ansible_connection="ssh", ansible_ssh_executable=self.program(f"{name}-ssh", ssh), **variables)

    @property
    def inventory(self):
        path = self.folder / "hosts.yml"
        path.write_text(json.dumps({"gpu": {"hosts": self.hosts}}))
        return path


@pytest.fixture
def hosts(tmp_path):
    return Hosts(tmp_path)


def working(**driver):
    facts = json.loads((DATA / "provisioned-p4.json").read_text())
    facts["system"]["own_kernel"] = facts["driver"]["uvm_loaded"] = True
    facts["driver"]["services"]["nvidia-persistenced.service"]["running"] = True
    facts["kernel"]["running"] = facts["kernel"]["next_boot"]
    facts["driver"].update({"loaded": facts["driver"]["installed"], **driver})
    facts["gpus"][0].update(bound_to="nvidia", live={"name": "Tesla P4"})
    facts["nvidia_smi"].update(state="answered", error=None, driver=facts["driver"]["loaded"])
    return facts


def test_each_health_and_like_hosts_are_planned_once(hosts, monkeypatch):
    silent = working()
    silent["gpus"][0]["live"] = None
    for name in ("good-1", "good-2", "good-3"):
        hosts.add(name, working())
    hosts.add("drifted", working(), gpuready_cudnn="8.9")
    hosts.add("pending", working(**BUSY_AND_STALE))
    hosts.add("broken", silent)
    hosts.add("cpu", {**working(), "gpus": []})
    hosts.add("refused", working(), gpuready_cuda="13.0")
    hosts.add("typo", working(), gpuready_cdua="12")
    hosts.add("undefined", working(), gpuready_cuda="{{ nobody }}")
    hosts.add("garbled", {"gpus": 1})
    plans, real = [], planner._plan
    monkeypatch.setattr(planner, "_plan", lambda *given: plans.append(1) or real(*given))
    found = Fleet(hosts.inventory).status()
    assert {name: each.health for name, each in found.items()} == {
        **dict.fromkeys(("good-1", "good-2", "good-3"), Health.HEALTHY),
        **dict.fromkeys(("refused", "typo", "undefined", "garbled"), Health.UNKNOWN),
        "drifted": Health.DRIFTED,
        "pending": Health.PENDING,
        "broken": Health.BROKEN,
        "cpu": Health.NO_GPU,
    }
    assert len(plans) == 6
    assert (found["typo"].gpus, found["typo"].installed["cuda"]) == (["Tesla P4"], "12.2")
    assert (list(found["drifted"].changes), found["drifted"].installed["cudnn"]) == (["cudnn"], "9.10.2")
    assert "Did you mean 'gpuready_cuda'" in found["typo"].error
    assert "gpu-cuda" in [each.rule for each in found["refused"].findings]


def test_exit_status_and_table(hosts):
    hosts.add("good-1", working())
    hosts.add("good-2", working())
    hosts.add("pending", working(**BUSY_AND_STALE))
    hosts.add("drifted", working(), gpuready_cudnn="8.9")
    done = run("gpuready", "status", "-i", hosts.inventory)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "4 hosts: 1 drifted, 1 pending, 2 healthy")
    assert done.stdout.splitlines()[4].split()[:4] == ["good-1,", "good-2", "healthy", "1"]
    status, saved = run_json("status", "-i", hosts.inventory, "-l", "good*,pending")
    assert (status, saved["counts"]) == (3, {"pending": 1, "healthy": 2})


def test_pyinfra_and_ansible_read_the_same(hosts):
    hosts.add("direct")
    hosts.add("other", ansible_become=True, ansible_become_method="su", ansible_become_exe=hosts.program("su", SU))
    fleet = Fleet(hosts.inventory)
    found = fleet.status(doctor=True)
    assert [each.pop("via") for each in found.values()] == ["pyinfra", "ansible"]
    assert found["direct"] == found["other"]
    assert found["direct"]["system"]
    assert found["direct"].diagnosis.verdict


def test_hosts_that_hang_or_refuse_do_not_hold_up_the_rest(hosts):
    hosts.behind("a-hung", "exec sleep 60")
    hosts.add("good", working())
    times = {}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        hosts.add("closed", ansible_connection="ssh", ansible_ssh_common_args="-F /dev/null", **address)
        fleet = Fleet(hosts.inventory, on_event=lambda event: times.update({event.host: time.monotonic()}))
        found = fleet.status(timeout=4)
    assert [each.health for each in found.values()] == ["unreachable", "unreachable", "healthy"]
    assert ("within 4 s" in found["a-hung"].error, "refused" in found["closed"].error) == (True, True)
    assert times["good"] < times["a-hung"]


def test_cancelling_ends_the_wait(hosts):
    hosts.behind("hung", "exec sleep 600")
    cancel = threading.Event()
    with pytest.raises(GpureadyError, match="cancelled"):
        Fleet(hosts.inventory, cancel=cancel, on_event=lambda event: cancel.set()).status(timeout=600)


def test_one_command_as_ansible_would_run_it_and_again_if_sshd_is_busy(hosts, tmp_path):
    busy = 'echo "kex_exchange_identification: Connection closed by remote host"; exit 255'
    ssh = f'echo "$@" >> "$0.log"; mkdir "$0.busy" 2>/dev/null && {{ {busy}; }}; for last; do :; done; eval "$last"'
    hosts.behind("far", ssh, ansible_ssh_common_args="-J gate", ansible_host_key_checking=False)
    assert Fleet(hosts.inventory, access=Access(user="ops")).status()["far"]["via"] == "pyinfra"
    first, second = (tmp_path / "far-ssh.log").read_text().splitlines()
    assert first == second
    assert all(each in first for each in ("-J gate", 'User="ops"', "StrictHostKeyChecking=no", "-- far "))


@pytest.mark.parametrize(("password", "error"), [("sesame", None), ("wrong", "Incorrect sudo password")])
def test_sudo_is_told_the_password_once_and_nothing_else(hosts, tmp_path, password, error):
    sudo = {"ansible_become": True, "ansible_become_user": "nobody", "ansible_become_exe": hosts.program("sudo", SUDO)}
    hosts.add("a", working(), **sudo)
    assert Fleet(hosts.inventory, access=Access(become_password=password)).status()["a"].error == error
    assert (tmp_path / "sudo.tried").read_text() == f"{password}\n"


def test_gevent_patches_nothing(hosts):
    hosts.add("a", working())
    code = "import sys, gpuready; print(gpuready.Fleet(sys.argv[1]).status()['a'].health, end=' ')"
    code += "; from gevent import monkey; print(monkey.is_anything_patched())"
    assert run("python", "-c", code, hosts.inventory).stdout == "healthy False\n"


def test_facts_in_a_deploy_of_ones_own(tmp_path):
    (tmp_path / "deploy.py").write_text(
        "from pyinfra import host\n"
        "from gpuready.pyinfra import GpuDiagnosis, GpuFacts\n"
        f"facts, found = (host.get_fact(each, python={sys.executable!r}) for each in (GpuFacts, GpuDiagnosis))\n"
        "print(facts['system']['arch'], found['verdict'])\n"
    )
    done = run("pyinfra", "@local", "deploy.py", "-y", cwd=tmp_path)
    assert done.stdout.split() == [run_json("facts")[1]["system"]["arch"], run_json("doctor")[1]["verdict"]]
