"""Against Debian's slurmctld and slurmd."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

# It runs until it is told to end, and leaves a trace only if nothing has killed it.
JOB = "sbatch --parsable --wrap 'until [ -e go ]; do sleep 0.2; done; rm go; date +%s.%N > ended'"


@pytest.fixture
def settings():
    return {"scheduler": "slurm"}


def state(node):
    return node.run("sinfo --noheader --format='%T %E'")


def wait_until(node, wanted):
    deadline = time.monotonic() + 300
    while state(node) != wanted:
        assert time.monotonic() < deadline, state(node)
        time.sleep(0.5)


def test_a_job_that_outlasts_the_limit_goes_on_and_its_node_is_returned_unchanged(node, rollout):
    wait_until(node, "idle none")
    node.run(JOB)
    wait_until(node, "allocated none")
    done = rollout(drain_timeout="2s")
    assert (done["state"], "Still running after 2 s: job 1" in done["detail"]) == ("skipped", True)
    assert (state(node), node.run("squeue --noheader --format=%T")) == ("allocated none", "RUNNING")
    # Bazel is staged, and not yet in use.
    assert node.run("ls -d /opt/gpuready/bazel-* | wc -l; command -v bazel || echo none").split() == ["1", "none"]


def test_a_running_job_is_waited_for_and_a_queued_one_starts_on_the_new_stack(node, rollout):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(rollout)
        wait_until(node, "draining gpuready rollout")
        node.run("sbatch --wrap 'command -v bazel > found'; sleep 5; touch go")
        assert running.result()["state"] == "done"
    assert float(node.run("cat ended")) < float(node.run("stat -c %.9Y /usr/local/bin/bazel"))
    assert node.run("timeout 120 sh -c 'until [ -s found ]; do sleep 0.5; done'; cat found") == "/usr/local/bin/bazel"
    wait_until(node, "idle none")


def test_a_node_that_someone_else_has_drained_stays_drained(node, role):
    node.sudo("scontrol update NodeName=gpu1 State=DRAIN Reason='bad fan'")
    assert (role("main").status, role("return").status, state(node)) == (0, 0, "drained bad fan")
    node.sudo("scontrol update NodeName=gpu1 State=RESUME")


def test_so_does_one_that_they_drain_during_our_drain(node, role):
    assert role("main").changed("gpu1") == 1
    node.sudo("scontrol update NodeName=gpu1 State=DRAIN Reason='bad fan'")
    assert (role("return").changed("gpu1"), state(node)) == (0, "drained bad fan")
    node.sudo("scontrol update NodeName=gpu1 State=RESUME")


def test_the_gate_refuses_a_name_that_slurm_does_not_know(node, rollout):
    node.sudo("rm /usr/local/bin/bazel")
    done = rollout(scheduler_name="gpu[1-1]")
    assert (done["state"], "Slurm has no node" in done["detail"]) == ("refused", True)
    wait_until(node, "idle none")
