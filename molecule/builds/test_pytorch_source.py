"""The mechanism, by way of PyTorch. Each test goes on from the one before."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TORCH = {"name": "torch", "version": "2.4.1", "from": "source", "options": {"BLAS": "Eigen"}}
LINK = "/opt/gpuready/envs/torch"
LIBRARY = f"{LINK}/lib/python*/site-packages/torch/lib/libtorch_cuda.so"
HOLD = "/tmp/hold-the-build"
# The build waits here for as long as a test has it wait.
HELD = {
    "CMakeLists.txt": (HERE / "trees/pytorch/CMakeLists.txt").read_text()
    + f'add_custom_target(hold ALL sh -c "while [ -e {HOLD} ]; do sleep 0.2; done" DEPENDS torch_cuda VERBATIM)\n'
}
WORKS = "2.4.1 6 True"
HEADER = {"third_party/cutlass/scale.h": (HERE / "trees/cutlass/scale.h").read_text()}
SUBMODULES = {"third_party/cutlass": "NVIDIA/cutlass"}


@pytest.fixture(scope="module", autouse=True)
def publish(github):
    def commit(files=HELD, tag=None):
        return github.publish("pytorch/pytorch", "pytorch", tag, files, SUBMODULES)

    github.publish("NVIDIA/cutlass", "cutlass")
    commit(tag="v2.4.1")
    return commit


@contextmanager
def held_run(node, arguments):
    """Yields a function that waits for a text in ansible-playbook's output. The run is killed at the end."""
    node.run(f"touch {HOLD}")
    command = [
        "timeout",
        "400",
        Path(sys.executable).with_name("ansible-playbook"),
        "site.yml",
        "--forks=1",
        *arguments,
    ]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=HERE.parents[1], env=environment, start_new_session=True, **streams) as run:

        def wait_for(text):
            for line in run.stdout:
                print(line, end="")
                if text in line:
                    return line
            pytest.fail(f"The run ended without saying {text!r}.")

        try:
            yield wait_for
        finally:
            os.killpg(run.pid, signal.SIGTERM)


def attempts(node):
    """How often the node has started to compile the build that is in use."""
    return int(node.sudo(f"cat {LINK}/build/build.log 2>/dev/null | grep -c '^==>.*compile' || true"))


def imported(node):
    return node.run(
        "torch-python -c 'import torch; print(torch.__version__, torch.twice(3), torch.cudnn_version() > 0)'"
    )


def test_too_little_disk_is_refused_before_any_change(apply, lab):
    run = apply("p4", TORCH, build_directory="/dev/shm/build", waive=[])
    assert run.status == 1
    assert "about 20 GB in /dev/shm/build, which has 0.1 GB free" in run.output
    assert not lab["p4"].run("compgen -G '/opt/gpuready/builds/torch-*' || true")


def test_build_outlives_its_connection_and_its_controller(apply, options, lab):
    p4 = lab["p4"]
    with held_run(p4, options(["p4", "l4"], TORCH)) as wait_for:
        assert "building: [p4] torch" in wait_for("compile [2/4]")
        # Every connection but this one.
        p4.run('kill -KILL $(grep -lz "^sshd: lab" /proc/[0-9]*/cmdline | cut -d/ -f3 | grep -vx $PPID)')
        wait_for("building: [p4]")
    assert p4.run(f"stat -c %U $(dirname $(grep -ls {HOLD} /proc/[0-9]*/cmdline)) | grep -m1 gpuready")
    p4.run(f"rm {HOLD}")
    assert apply(["p4", "l4"], TORCH).status == 0
    assert attempts(p4) == 1


def test_second_node_has_not_built(lab):
    assert attempts(lab["l4"]) == 0
    assert lab["l4"].run(f"readlink {LINK}/build") == lab["p4"].run(f"readlink {LINK}/build")


@pytest.mark.parametrize("name", ["p4", "l4"])
def test_user_imports_a_build_for_just_the_fleets_gpus(name, lab, capabilities):
    assert imported(lab[name]) == WORKS
    assert capabilities(lab[name], LIBRARY) == {"6.1", "8.9"}
    assert not lab[name].sudo("find /opt/gpuready/builds /opt/gpuready/envs ! -type l -perm /022 -o ! -user root")


def test_converged_nodes_ask_no_source(apply):
    run = apply(["p4", "l4"], TORCH, command="apply --json", github="file:///nowhere")
    assert [each["changes"] for each in json.loads(run.output)["hosts"].values()] == [{}, {}]


def test_failure_shows_the_error_and_the_log_and_changes_nothing(apply, publish, lab):
    before = lab["p4"].run(f"readlink {LINK}")
    commit = publish({"aten/Scale.cu": "int broken() { return missing_name; }\n"})
    run = apply(["p4", "l4"], TORCH | {"ref": commit})
    assert run.status == 1
    assert 'identifier "missing_name" is undefined' in run.output
    assert "p4 was to build torch for this node too" in run.output
    log = run.output.partition("Its log is ")[2].split()[0]
    assert lab["p4"].sudo(f"grep -c missing_name {log}") != "0"
    assert lab["p4"].run(f"readlink {LINK}") == before
    assert imported(lab["p4"]) == WORKS


@pytest.mark.slow
def test_damage_is_repaired_without_a_build(apply, lab):
    lab["p4"].sudo(f"rm {LIBRARY}")
    lab["l4"].sudo(f"rm {LIBRARY} {LINK}/build/*.whl")
    assert apply(["p4", "l4"], TORCH).status == 0
    assert [(imported(lab[name]), attempts(lab[name])) for name in ("p4", "l4")] == [
        (WORKS, 1),
        (WORKS, 0),
    ]


@pytest.mark.slow
def test_corrupt_entry_is_not_installed(apply, lab, build_cache, capabilities):
    (wheel,) = build_cache.glob("torch-*/*.whl")
    wheel.write_bytes(wheel.read_bytes()[::-1])
    lab["l4"].sudo(f"rm -r $(readlink {LINK}/build)")
    assert apply("l4", TORCH).status == 0
    assert (attempts(lab["l4"]), capabilities(lab["l4"], LIBRARY)) == (1, {"8.9"})
    assert list(build_cache.glob("torch-*/*.whl")) == [wheel]


@pytest.mark.slow
def test_interrupted_build_of_an_archive_goes_on_and_can_be_rolled_back(apply, options, archive, lab):
    p4 = lab["p4"]
    source = archive("pytorch", HELD | HEADER)
    other = TORCH | {"archive": source, "options": {"USE_CUDNN": 0}, "packages": ["six"]}
    with held_run(p4, options("p4", other, builders=[])) as wait_for:
        wait_for("compile [2/4]")
    # What a reboot does to the process that watches over the build.
    p4.sudo("kill -KILL $(find /proc/[0-9]*/fd -lname /opt/gpuready/builds/lock 2>/dev/null | cut -d/ -f3) || true")
    p4.run(f"rm {HOLD}")
    assert apply("p4", other, builders=[]).status == 0
    assert (imported(p4), attempts(p4)) == ("2.4.1 6 False", 2)
    assert p4.sudo(f"grep -c 'Building CUDA' {LINK}/build/build.log") == "1"
    p4.run("torch-python -c 'import six'")
    assert apply("p4", other, command="rollback").status == 0
    assert (imported(p4), attempts(p4)) == (WORKS, 1)


@pytest.mark.slow
def test_lock_pins_a_branch_that_moves(apply, publish, lab, tmp_path):
    branch, lock = TORCH | {"ref": "master"}, str(tmp_path / "gpuready.lock")
    locked = publish({})
    assert apply("p4", branch, command="lock", lock=lock).status == 0
    publish({"aten/Scale.cu": "#error the branch has moved\n"})
    assert apply("p4", branch, lock=lock).status == 0
    assert locked in lab["p4"].run(f"cat {LINK}/build/build.json")
    assert apply("p4", branch, command="lock", lock=lock).status == 0
    assert '"filelock==' in Path(lock).read_text()
    assert json.loads(apply("p4", branch, command="apply --json", lock=lock).output)["hosts"]["p4"]["changes"] == {}


@pytest.mark.slow
def test_release_without_setup_py(apply, archive, lab):
    project = (
        '[build-system]\nrequires = ["scikit-build-core>=1.0"]\nbuild-backend = "scikit_build_core.build"\n'
        '[project]\nname = "torch"\nversion = "2.14.0"\ndependencies = ["filelock"]\n'
    )
    files = {"pyproject.toml": project, "setup.py": "raise SystemExit('gone')"}
    source = archive("pytorch", files | HEADER)
    new = TORCH | {"version": "2.14.0", "archive": source}
    assert apply("p4", new, cuda="12.2", waive=["build-disk", "build-memory", "build-cuda"]).status == 0
    assert imported(lab["p4"]).startswith("2.14.0 6")


@pytest.mark.slow
def test_role_alone_serves_a_later_batch_from_the_cache(options, playbook, lab, tmp_path):
    play = {"hosts": "p4,l4", "serial": 1, "become": True, "gather_facts": False, "roles": ["gpuready.stack.pytorch"]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    arguments = options(["p4", "l4"], TORCH | {"options": {"BLAS": "Eigen", "USE_NCCL": 0}}, gpus=["P4", "L4"])
    assert playbook(*arguments, name=tmp_path / "play.yml").status == 0
    assert [(imported(lab[name]), attempts(lab[name])) for name in ("p4", "l4")] == [(WORKS, 1), (WORKS, 0)]
