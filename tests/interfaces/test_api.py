"""The API with real Ansible, on hosts that are this machine. Its playbook only reads."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from support import run

from ansible_collections.gpuready.stack.plugins.plugin_utils.outcome import Outcome
from gpuready import Access, Event, Fleet, GpureadyError, InputError, Kind
from gpuready.cli.progress import MOST_LINES, Board

HERE = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
PASSWORD = "correct horse $taple"


@pytest.fixture
def inventory(tmp_path):
    hosts = {"a": {"rack": "r{{ 1 + 1 }}", "peer": "{{ hostvars.b.rack }}"}, "b": {"rack": "x", "odd": "{{ nobody }}"}}
    path = tmp_path / "hosts.yml"
    path.write_text(json.dumps({"gpu": {"hosts": hosts, "vars": HERE}}))
    return path


@pytest.fixture
def vaulted(inventory):
    secrets, key = inventory.parent / "group_vars/gpu.yml", inventory.parent / "key"
    secrets.parent.mkdir()
    secrets.write_text("token: sesame")
    key.write_text(PASSWORD)
    assert run("ansible-vault", "encrypt", "--vault-password-file", key, secrets).returncode == 0
    key.unlink()
    return inventory


def program(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def played(*events, status=0):
    """A fleet whose launcher replays ansible-runner's events."""

    def launch(job, handle):
        for event in events:
            handle(event)
        return status

    return Fleet("hosts", launch=launch)


def task(ending, **result):
    about = {"host": "a", "task": "Work", "task_action": "command", "ignore_errors": result.pop("ignored", None)}
    return {"event": f"runner_on_{ending}", "event_data": {**about, "res": result}}


def test_offline_commands_load_nothing_of_a_fleet():
    code = "import sys, gpuready.cli; print(*sys.modules)"
    loaded = set(run("python", "-c", code).stdout.split())
    assert "gpuready.cli.status" in loaded
    assert not loaded & {"ansible", "ansible_runner", "gevent", "pyinfra", "rich", "gpuready.fleet"}


def test_hosts_have_their_groups_and_resolved_variables(inventory):
    hosts = Fleet(inventory, extra_vars={"peer_count": 1}).hosts(["rack", "peer*", "odd"])
    assert (hosts["a"].groups, hosts["a"].variables) == (["gpu"], {"peer": "x", "peer_count": 1, "rack": "r2"})
    assert "'nobody' is undefined" in hosts["b"].problems["odd"]


def test_settings_beat_extra_variables_and_are_not_templates(inventory):
    fleet = Fleet(inventory, "a", ["gpuready_reboot=true gpuready_files=x gpuready_cuda=12"])
    found = fleet.hosts(["gpuready_*"], reboot=False, files="{{ 1 }}", cuda=None)["a"].variables
    assert found == {"gpuready_cuda": "12", "gpuready_files": "{{ 1 }}", "gpuready_reboot": False}


def test_limit_that_matches_nothing_is_bad_input_and_never_everything(inventory):
    for fleet in (
        Fleet(inventory, "nobody"),
        Fleet(inventory, []),
        *(Fleet(inventory).only([odd]) for odd in ("", "!a")),
    ):
        with pytest.raises(InputError):
            fleet.hosts()


def test_threads_share_a_fleet_and_get_their_own_events(inventory):
    events = []
    fleet = Fleet(inventory, on_event=lambda event: events.append((threading.get_ident(), event)))
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda host: (threading.get_ident(), fleet.only([host]).play("facts")), "ab"))
    for (thread, results), host in zip(runs, "ab", strict=True):
        assert (list(results), results.failed) == ([host], {})
        assert [(each.host, each.kind) for own, each in events if own == thread] == [(host, "started"), (host, "ok")]


def test_events_stream_and_a_run_can_be_cancelled(inventory, tmp_path):
    stuck = {"ansible_python_interpreter": program(tmp_path / "python", "exec sleep 20")}
    cancel, handler = threading.Event(), signal.getsignal(signal.SIGINT)
    with pytest.raises(GpureadyError, match="cancelled"):
        Fleet(inventory, "a", stuck, cancel=cancel, on_event=lambda event: cancel.set()).play("facts")
    assert signal.getsignal(signal.SIGINT) is handler


def test_password_opens_the_vault_and_is_in_no_process_or_file(vaulted, tmp_path, monkeypatch):
    private = tmp_path / "private"
    private.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(private))
    seen = []

    def look(event):
        pid = Path(f"/proc/self/task/{threading.get_native_id()}/children").read_text().split()[-1]
        files = [Path(f"/proc/{pid}/cmdline"), Path(f"/proc/{pid}/environ"), *private.glob("*/[!a]*")]
        seen.extend(file.read_bytes() for file in files if event.kind == Kind.STARTED and file.is_file())

    access = Access(vault_passwords={"default": PASSWORD}, become_password=PASSWORD)
    fleet = Fleet(vaulted, "a", access=access, on_event=look)
    assert not fleet.play("facts").failed
    assert b"ansible-playbook" in seen[0]
    assert not [each for each in seen if PASSWORD.encode() in each]
    assert (PASSWORD in repr(fleet), list(private.iterdir())) == (False, [])
    with pytest.raises(InputError, match=r"(?i)decrypt"):
        replace(fleet, access=Access(vault_passwords={"default": "wrong"})).hosts()


def test_command_asks_once_though_ansible_runs_twice(vaulted):
    command = [sys.executable, "-m", "gpuready", "facts", "-i", vaulted, "-l", "a", "-J", "--json"]
    # A Python that only Ansible finds a stand-in for.
    command += ["-e", "ansible_python_interpreter=/missing"]
    done = subprocess.run(command, input=f"{PASSWORD}\n", capture_output=True, text=True, start_new_session=True)
    assert done.stderr.count("Vault password") == 1
    assert "kernel" in json.loads(done.stdout)["hosts"]["a"]


def test_ansible_runner_does_not_turn_host_key_checks_off(inventory, tmp_path, monkeypatch):
    monkeypatch.delenv("ANSIBLE_HOST_KEY_CHECKING", raising=False)
    ssh = program(tmp_path / "ssh", 'echo "$@" >&2; exit 255')
    result = Fleet(inventory, "a", {"ansible_connection": "ssh", "ansible_ssh_executable": ssh}).apply()["a"]
    assert "ConnectTimeout" in result.error
    assert "StrictHostKeyChecking" not in result.error


def test_ignored_and_rescued_failures_do_not_fail_a_host():
    totals = {"event": "playbook_on_stats", "event_data": {"rescued": {"a": 1}, "failures": {}, "dark": {}}}
    assert played(task("failed", msg="no"), status=2).apply()["a"].error == "no"
    assert not played(task("failed", msg="no", ignored=True)).apply().failed
    assert not played(task("failed", msg="no"), task("ok"), totals).apply().failed


def test_run_that_breaks_off_raises_what_ansible_said():
    with pytest.raises(GpureadyError, match="out of memory"):
        played(task("ok"), {"event": "error", "stdout": "out of memory"}, status=250).apply()


def test_build_progress_is_an_event():
    events = []
    fleet = played({"event": "verbose", "stdout": "building: [a] torch 1:40 step 3 of 3"}, task("ok", changed=True))
    replace(fleet, on_event=events.append).apply()
    assert [(each.kind, each.detail) for each in events] == [("progress", "torch 1:40 step 3 of 3"), ("changed", "")]


def test_loop_fails_with_its_items_own_words():
    outcome = Outcome()
    outcome.fail("Install", {"msg": "One or more items failed", "results": [{}, {"failed": True, "msg": "disk full"}]})
    assert outcome.error == ("Install", "disk full")


def test_terminal_gets_live_progress_and_json_stays_alone(inventory):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "gpuready", "facts", "-i", inventory, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    drawn = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert (list(json.loads(done.stdout)["hosts"]), "2 hosts" in drawn) == (["a", "b"], True)


def test_board_of_a_large_fleet_shows_the_busy_and_keeps_names_text():
    from rich.console import Console

    board, console = Board(), Console(width=100)
    for index in range(500):
        board.add(Event(f"node{index}", Kind.OK, "Probe"))
    board.add(Event("z[red]\x1b[2J", Kind.STARTED, "Build"))
    with console.capture() as captured:
        console.print(board.render())
    lines = captured.get().splitlines()
    assert (len(lines), lines[-1].strip()) == (MOST_LINES + 1, "501 hosts: 1 busy, 0 failed")
    assert "z[red] [2J" in lines[-2]


def test_shell_completes_commands_and_options():
    assert "_GPUREADY_COMPLETE=bash_complete" in run("gpuready", "completion", "bash").stdout
    asked = {"_GPUREADY_COMPLETE": "bash_complete", "COMP_WORDS": "gpuready status --ask-b", "COMP_CWORD": "2"}
    assert run("gpuready", **asked).stdout == "plain,--ask-become-pass\n"
