import json

import pytest
from support import DATA, coming

from ansible_collections.gpuready.stack.plugins.plugin_utils import lockfile
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from gpuready import locking

OLD = {"cuda": "12.2", "cudnn": "8.9", "bazel": "6", "driver": "535.261.03", "frameworks": "torch==2.6"}


@pytest.fixture
def lock(plan, bare, tmp_path):
    path = tmp_path / "gpuready.lock"

    def run(purpose="lock", hosts=None, is_complete=True, **variables):
        entries = lockfile.read(path) if path.exists() else None
        plans = {
            name: plan(facts, purpose=purpose, entries=entries, **variables)
            for name, facts in (hosts or {"a": bare}).items()
        }
        changes = locking.update(
            {name: {**each, "lock_file": str(path)} for name, each in plans.items()}, is_complete, write=True
        )
        return lockfile.read(path), {each["name"]: (each["before"], each["after"]) for each in changes[str(path)]}

    run.path = path
    return run


def test_later_node_gets_the_locked_stack_rather_than_the_newest(lock, plan, bare):
    entries, _ = lock(**OLD)
    result = plan(bare, entries=entries, frameworks="torch")
    assert [result["stack"][layer] for layer in ("driver", "cudnn", "bazel")] == ["535.261.03", "8.9.7", "6.5.0"]
    assert coming(result)["libcuda1"] == "535.261.03-1"
    assert "torch==2.6.0 " in result["changes"]["pytorch"]["wheels"][0]["requirements"]
    assert "127.0.0.1" not in lock.path.read_text()


def test_only_upgrade_moves_what_still_fits(lock):
    lock(**OLD)
    assert lock(frameworks="torch")[1] == {}
    assert lock(frameworks="torch", nccl="2.30")[1] == {"nccl": ("2.26.5", "2.30.7")}
    moved = lock("upgrade", frameworks="torch")[1]
    assert (moved["bazel"], moved["torch"]) == (("6.5.0", "7.7.1"), ("2.6.0 cu124", "2.7.1 cu126"))
    assert moved["driver"] == ("535.261.03 proprietary", "535.309.01 proprietary")


def test_file_does_not_depend_on_the_order_of_hosts_and_a_limit_keeps_other_classes(lock, bare):
    newer = {**bare, "gpus": [{**bare["gpus"][0], "device_id": "27b8"}]}
    lock(hosts={"a": bare, "b": newer, "c": bare})
    saved = lock.path.read_text()
    lock.path.unlink()
    lock(hosts={"a": newer, "b": bare})
    assert lock.path.read_text() == saved
    assert len(lock(hosts={"a": newer}, is_complete=False)[0]) == 2
    assert lock(hosts={"a": newer})[1] == {"all": ("locked", None)}


@pytest.mark.parametrize(
    ("device_id", "variables", "complaint"),
    [
        ("1bb3", {"cudnn": "8.9"}, "no longer fits the wishes: it has cudnn 9.10.2, and cudnn 8.9 is asked for"),
        ("1bb3", {"frameworks": "torch"}, "it has no torch"),
        ("27b8", {}, "no entry for L4"),
    ],
)
def test_lock_that_does_not_fit_is_an_error(lock, plan, bare, device_id, variables, complaint):
    entries, _ = lock()
    bare["gpus"][0]["device_id"] = device_id
    with pytest.raises(InputError, match=complaint):
        plan(bare, entries=entries, **variables)


@pytest.mark.parametrize(
    ("locked", "dropped", "complaint"),
    [
        ("libcudnn-9.10.2.21-0", "libcudnn-9.10.2.21-1", "no longer has the locked linux-64/libcudnn-9.10.2.21-1"),
        ("numpy==2.2.0", "numpy==2.1.0", "numpy==2.1.0"),
        ("-0+deb12u1", "-0+deb12u0", "no longer have the locked driver 535.309.01"),
    ],
)
def test_dropped_package_is_named(lock, plan, bare, locked, dropped, complaint):
    lock(frameworks="torch")
    lock.path.write_text(lock.path.read_text().replace(locked, dropped))
    with pytest.raises(SourceError, match=complaint):
        plan(bare, entries=lockfile.read(lock.path), frameworks="torch")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_format_1_still_opens_and_matches_the_node_that_it_was_made_from(plan, provisioned, tmp_path, encoding):
    path = tmp_path / "gpuready.lock"
    path.write_text((DATA / "format-1.lock").read_text(), encoding=encoding, newline="\r\n")
    result = plan(provisioned, entries=lockfile.read(path), frameworks="torch", conda_channel="http://127.0.0.1:9")
    assert (result["todo"], set(result["reasons"].values())) == ([], {"locked"})


def test_installed_build_that_is_not_the_locked_one_is_a_difference(plan, provisioned):
    provisioned["managed"]["prefixes"]["/opt/gpuready/cuda-12.2"]["libcublas"]["build"] = "other"
    result = plan(provisioned, purpose="verify", entries=lockfile.read(DATA / "format-1.lock"))
    assert result["changes"]["cuda"]["why"] == ["bring libcublas to the locked build"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("<<<<<<< HEAD\n{}", "not valid JSON"),
        ("[]", "not a gpuready lock file"),
        (json.dumps({"format": 1, "classes": [{}]}), "not a gpuready lock file"),
        (json.dumps({"format": 2}), "has format 2, and this gpuready reads up to 1"),
    ],
)
def test_unreadable_lock_says_why(tmp_path, text, complaint):
    (tmp_path / "lock").write_text(text)
    with pytest.raises(InputError, match=complaint):
        lockfile.read(tmp_path / "lock")
