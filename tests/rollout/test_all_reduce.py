"""With a shell script in the place of the compiled program."""

import subprocess

import pytest

from ansible_collections.gpuready.stack.plugins.module_utils.checks import all_reduce
from ansible_collections.gpuready.stack.plugins.module_utils.checks.session import Session
from ansible_collections.gpuready.stack.plugins.module_utils.commands import Result
from ansible_collections.gpuready.stack.plugins.plugin_utils.all_reduce import places

# Like the real one, it ends only once the other rank has started, and NCCL may have the last word.
MEETING = """touch ../$1; until [ -e ../0 ] && [ -e ../2 ]; do sleep 0.05; done
echo "summed correctly: $* at $NCCL_COMM_ID"; echo NCCL INFO done"""


def node(folder, program):
    def shell(command):
        done = subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True, text=True, timeout=30)
        return Result(done.returncode, done.stdout, done.stderr)

    folder.mkdir()
    (folder / "all_reduce").write_text(f"#!/bin/sh\n{program}\n")
    (folder / "all_reduce").chmod(0o755)
    return Session(shell, {}, [])


@pytest.mark.parametrize(("address", "meeting"), [("127.0.0.1", "127.0.0.1:29517"), ("::1", "[::1]:29517")])
def test_nodes_that_start_one_by_one_run_at_once_with_their_own_ranks(tmp_path, address, meeting):
    placed = places({"a": 2, "b": 8}, {"a": address, "b": "unused"})
    nodes = {name: node(tmp_path / name, MEETING) for name in placed}
    for name, session in nodes.items():
        all_reduce.start(session, placed[name])
    assert [(each["status"], each["detail"]) for each in map(all_reduce.finish, nodes.values())] == [
        ("passed", f"summed correctly: 0 2 10 at {meeting}"),
        ("passed", f"summed correctly: 2 8 10 at {meeting}"),
    ]


def test_a_failure_names_its_cause(tmp_path):
    session = node(tmp_path / "a", "echo 'error: GPU 1 has a wrong sum at 7' >&2; exit 1")
    all_reduce.start(session, places({"a": 2, "b": 8}, {"a": "::1"})["a"])
    assert all_reduce.finish(session) == {
        "name": "all-reduce",
        "status": "failed",
        "detail": "error: GPU 1 has a wrong sum at 7",
    }


def test_one_node_is_not_enough():
    assert places({"a": 8}, {"a": "::1"}) == {}
