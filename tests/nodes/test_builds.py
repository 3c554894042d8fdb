"""Source builds: the plan, who builds, the cache, and what a node does with a result. molecule/builds runs them."""

import base64
import hashlib
import http.server
import io
import json
import os
import subprocess
import tarfile
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from support import CATALOG, DATA, Tree, rules

from ansible_collections.gpuready.stack.plugins.module_utils.builds import logs, results
from ansible_collections.gpuready.stack.plugins.module_utils.builds.room import measure
from ansible_collections.gpuready.stack.plugins.module_utils.commands import StepError
from ansible_collections.gpuready.stack.plugins.module_utils.probe.machine import Machine
from ansible_collections.gpuready.stack.plugins.plugin_utils import history, planner, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds import dependencies, order, origin
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.assignment import Assignment, assign
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.cache import Cache, Entry
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.job import Job
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.site import Site
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import GpureadyError, InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import Node
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply

TORCH = {"name": "torch", "version": "2.4.1", "from": "source"}
WHEEL = "torch-2.4.1-cp312-cp312-linux_x86_64.whl"
ROOM = {"disk_mb": 100 << 10, "memory_mb": 64 << 10, "processors": 32}
SMALL = {"disk_mb": 1 << 10, "memory_mb": 1 << 10, "processors": 2}
LINK = "/opt/gpuready/envs/torch"


def ask_apt(names, sources):
    return {"offers": {name: {"535.309.01-0+deb12u1": "0" * 64} for name in names}, "from_nvidia": [], "problems": ""}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(repository):
    (repository / f"file-{len(os.listdir(repository))}").write_text("text")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "More")
    return git(repository, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    path = tmp_path / "github/pytorch/pytorch"
    path.mkdir(parents=True)
    git(path, "init", "-b", "main")
    commit(path)
    git(path, "tag", "-a", "-m", "Release", "v2.4.1")
    return path


@pytest.fixture
def chosen(sources, repository, tmp_path):
    def read(framework=TORCH, **variables):
        places = {"github": repository.parents[1].as_uri(), "build_cache": str(tmp_path / "cache")}
        given = {**sources, **places, "frameworks": [framework], **variables}
        return settings.read({f"gpuready_{name}": value for name, value in given.items()})

    return read


@pytest.fixture
def plan(provisioned, chosen):
    def make(framework=TORCH, room=ROOM, purpose="provision", entries=None, pins=None, **variables):
        given = chosen(framework, **variables)
        if pins:
            given = replace(given, request=given.request.wishing(history.wishes(pins, given.request.wishes)))
        site = Site(("p4",), room and (lambda directory: room))
        return planner.plan(
            Supply(provisioned, given, Memo(), ask_apt, site),
            entries,
            [settings.FRAMEWORK_ROLES[framework["name"]]],
            purpose,
        )

    return make


@pytest.fixture
def job(plan):
    return job_of(plan())


@pytest.fixture
def cache(tmp_path):
    return Cache(str(tmp_path / "cache"), ["p4"], Memo())


def job_of(result):
    return Job(**result["changes"]["pytorch"]["build"])


def why(result):
    return result["changes"].get("pytorch", {}).get("why", [])


def folder(job, capabilities=("6.1",), **state):
    return {**job.record(capabilities), "result": None, "has_result": False, "has_failed": False, **state}


def carry_out(facts, result):
    """Make the facts those of a node that has had this plan."""
    change, job, managed = result["changes"]["pytorch"], job_of(result), facts["managed"]
    name, versions = job.build_for(job.capabilities), {"torch": "2.4.1"}
    managed["builds"]["folders"][name] = folder(job, result={"file": WHEEL, "requires": ["numpy"]}, has_result=True)
    managed["builds"]["environments"][job.environment] = name
    state = {"python": True, "added": job.added, "required": versions, "installed": versions, "damaged": []}
    managed["environments"][job.environment] = state
    managed["files"] |= {each["path"]: each["content"] for each in change["files"]}
    managed["links"] |= {each["path"]: each["target"] for each in change["links"]}
    for prefix in change["conda"]:
        packages = {each["name"]: {**each, "intact": True} for each in prefix["packages"]}
        managed["prefixes"][prefix["path"]] = packages
    if "record" in change:
        managed["stacks"] = json.loads(change["record"]["content"])["stacks"]
    return job


def add(cache, job, capabilities=("6.1",), content=b"wheel", **fields):
    entry = Entry(job.key, job.revision, {}, list(capabilities), "p4", WHEEL, hashlib.sha256(b"wheel").hexdigest())
    cache.add(job, replace(entry, **fields), lambda path: Path(path).write_bytes(content))
    return cache.path(job, entry)


def test_release_is_built_from_the_commit_of_its_tag(job, repository):
    assert (job.revision, job.capabilities) == (git(repository, "rev-parse", "HEAD"), ["6.1"])
    assert (job.inputs["toolkit"], job.inputs["cxx"]) == ("/usr/local/cuda-12.2", "/usr/bin/g++")


def test_compiler_is_the_toolkits_own_where_the_systems_is_too_new(plan, provisioned):
    provisioned["compilers"]["g++"]["version"] = "14.2.0"
    assert job_of(plan()).inputs["cxx"] == "/opt/gpuready/cuda-12.2/bin/g++"


def test_converged_node_does_not_follow_its_branch(plan, provisioned, repository):
    branch = TORCH | {"ref": "main"}
    carry_out(provisioned, plan(branch))
    commit(repository)
    assert not why(plan(branch))
    assert not why(plan(branch, github="file:///nowhere"))


@pytest.mark.parametrize(("has_failed", "follows"), [(False, False), (True, True)])
def test_build_under_way_keeps_its_commit_until_it_fails(has_failed, follows, plan, provisioned, repository):
    first = job_of(plan(TORCH | {"ref": "main"}))
    provisioned["managed"]["builds"]["folders"]["begun"] = folder(first, has_failed=has_failed)
    later = commit(repository)
    assert job_of(plan(TORCH | {"ref": "main"})).revision == (later if follows else first.revision)


@pytest.mark.parametrize(
    ("framework", "variables"), [({"options": {"USE_CUDNN": 0}}, {}), ({"ref": "main"}, {}), ({}, {"gpus": ["L4"]})]
)
def test_other_inputs_make_another_environment_and_a_way_back(framework, variables, plan, provisioned):
    first = carry_out(provisioned, plan())
    second = carry_out(provisioned, plan(TORCH | framework, **variables))
    assert first.environment != second.environment
    back = plan(TORCH | framework, pins=history.previous(Node(CATALOG, provisioned)))["changes"]["pytorch"]
    assert "build" not in back
    assert {"path": LINK, "target": first.environment} in back["links"]


def test_damage_and_new_packages_need_no_build(plan, provisioned, cache):
    first = carry_out(provisioned, plan())
    assert why(plan(TORCH | {"packages": ["six"]}))[0].startswith("change six beside")
    provisioned["managed"]["environments"][first.environment]["damaged"] = ["torch"]
    repair = plan(room=SMALL)
    assert why(repair) == ["repair torch"]
    assert assign({"l4": job_of(repair)}, cache) == {"l4": Assignment(["6.1"], is_at_hand=True)}


def test_build_is_not_taken_for_a_wheel(plan, provisioned):
    carry_out(provisioned, plan())
    assert plan({"name": "torch"})["stack"]["frameworks"][0]["version"] == "2.7.1"


def test_archive_is_known_by_its_content(plan, provisioned, tmp_path):
    archive = tmp_path / "source.tgz"
    framework = TORCH | {"archive": str(archive)}
    with pytest.raises(InputError, match="Cannot read the archive"):
        plan(framework)
    archive.write_bytes(b"one")
    assert carry_out(provisioned, plan(framework)).revision == hashlib.sha256(b"one").hexdigest()
    archive.write_bytes(b"two")
    assert why(plan(framework)) == ["install torch 2.4.1 from source"]
    archive.unlink()
    assert not why(plan(framework))


def test_missing_ref_is_named(plan):
    with pytest.raises(SourceError, match="no tag or branch 'abc123'"):
        plan(TORCH | {"ref": "abc123"})


def test_lock_pins_the_commit_and_later_the_dependencies(plan, provisioned, repository):
    branch, locked = TORCH | {"ref": "main"}, git(repository, "rev-parse", "HEAD")
    entries = [plan(branch, purpose="lock")["entry"]]
    later = commit(repository)
    assert carry_out(provisioned, plan(branch, entries=entries)).revision == locked
    assert "numpy==2.2.0" in plan(branch, purpose="lock", entries=entries)["entry"]["packages"]["wheels"]["torch"]
    upgraded = [plan(branch, purpose="upgrade", entries=entries)["entry"]]
    assert job_of(plan(branch, entries=upgraded)).revision == later
    for other in (TORCH, {"name": "torch"}):
        with pytest.raises(InputError, match="Run `gpuready lock`"):
            plan(other, entries=entries)
    assert plan(purpose="lock", entries=upgraded)["entry"]["packages"]["builds"]["torch"]["revision"] == locked


def test_too_little_room_is_refused_with_its_figures(plan):
    result = plan(room=SMALL)
    assert rules(result, "refuse") == {"build-disk", "build-memory"}
    assert "about 20 GB in /var/cache/gpuready/build, which has 1.0 GB free" in str(result["findings"])
    assert why(plan(room=SMALL, waive=["build-disk", "build-memory"]))


def test_node_that_will_not_build_needs_no_room(plan, job, cache):
    assert why(plan(room=None))
    add(cache, job)
    assert why(plan(room=SMALL))


@pytest.mark.parametrize(
    ("framework", "variables", "rule"),
    [
        ({"name": "jax", "from": "source", "version": "0.4.30"}, {}, "no-recipe"),
        (TORCH, {"cuda": "none"}, "build-needs"),
    ],
)
def test_what_cannot_be_built_is_refused(framework, variables, rule, plan):
    assert rule in rules(plan(framework, **variables), "refuse")


@pytest.mark.parametrize(
    ("room", "wanted", "jobs"),
    [(ROOM, "auto", "12"), (ROOM | {"processors": 4}, "auto", "4"), (SMALL, "auto", "1"), (ROOM, 3, "3")],
)
def test_pytorch_gets_its_jobs_and_the_fleets_gpus(room, wanted, jobs, job, chosen):
    given = order.order(job, ["6.1", "8.9"], room, chosen(build_jobs=wanted))["steps"][-1]["environment"]
    assert (given["MAX_JOBS"], given["TORCH_CUDA_ARCH_LIST"]) == (jobs, "6.1;8.9+PTX")


def test_builder_builds_for_all_and_without_one_each_for_itself(job, cache):
    other = replace(job, capabilities=["12.0"])
    both = ["6.1", "12.0"]
    assert assign({"new": other, "p4": job}, cache) == {
        "new": Assignment(both, builder="p4"),
        "p4": Assignment(both, builds=True, shares=True),
    }
    assert assign({"new": other, "old": job}, cache) == {
        "new": Assignment(["12.0"], builds=True),
        "old": Assignment(["6.1"], builds=True),
    }


def test_later_run_takes_the_cache_if_that_has_its_gpu(job, cache):
    add(cache, job, ["6.1", "8.9"])
    assert assign({"a": job, "b": replace(job, capabilities=["9.0"])}, cache) == {
        "a": Assignment(["6.1", "8.9"]),
        "b": Assignment(["9.0"], builds=True),
    }


def test_cache_of_format_1_still_opens(job):
    found = Cache(str(DATA / "build-cache-1"), ["p4"], Memo()).find(replace(job, key="ab" * 32), ["8.9"])
    assert (found.file, found.capabilities) == (WHEEL, ["6.1", "8.9"])


def test_builder_picks_up_a_wider_build_and_shares_a_finished_one(job, cache):
    wide = ["6.1", "8.9"]
    for has_result in (False, True):
        resumed = replace(job, at_hand={"begun": folder(job, wide, has_result=has_result)})
        expected = Assignment(wide, builds=not has_result, shares=True, is_at_hand=has_result)
        assert assign({"p4": resumed}, cache) == {"p4": expected}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b"other"),
        lambda path: path.unlink(),
        lambda path: path.with_name("entry.json").write_text("[]"),
        lambda path: (entry := path.with_name("entry.json")).write_text(entry.read_text().replace(": 1,", ": 2,")),
    ],
)
def test_spoilt_entry_is_passed_over_and_replaced(spoil, job, cache):
    spoil(add(cache, job))
    assert not cache.find(job, ["6.1"])
    add(cache, job)
    assert cache.find(job, ["6.1"])


def test_entry_of_another_inventorys_builder_is_passed_over(job, cache):
    add(cache, job, builder="elsewhere")
    assert not cache.find(job, ["6.1"])


@pytest.mark.parametrize("fields", [{"file": f"../{WHEEL}"}, {"file": "entry.json"}, {"content": b"cut"}])
def test_builder_can_put_only_its_result_on_the_controller(fields, job, cache):
    with pytest.raises(GpureadyError, match="not cached"):
        add(cache, job, **fields)
    assert not list(cache.folder.rglob("*"))


def test_wheel_gets_its_own_dependencies_with_hashes(job, chosen):
    result = {"file": WHEEL, "sha256": "0" * 64, "requires": ["numpy", 'missing ; extra == "all"']}
    lines = dependencies.for_users(job, "it", result, chosen(), Memo())["requirements"].splitlines()
    assert [line.partition(" --hash=sha256:")[0] for line in lines] == [
        "ipykernel==6.29.5",
        "numpy==2.2.0",
        f"torch @ file:///opt/gpuready/builds/it/{WHEEL}",
    ]


@pytest.mark.parametrize("requirement", ["-r other.txt", "numpy @ file:///tmp/numpy.whl"])
def test_wheel_can_ask_only_the_index(requirement):
    with pytest.raises(GpureadyError, match=WHEEL):
        dependencies.named_by({"file": WHEEL, "requires": [requirement]})


def test_mirror_of_plain_files_gets_its_password_in_one_header(repository, job, chosen, tmp_path):
    seen = set()

    class Mirror(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            seen.add(tuple(self.headers.get_all("Authorization")))

    git(tmp_path, "clone", "--bare", repository, "mirror/pytorch/pytorch")
    git(tmp_path / "mirror/pytorch/pytorch", "update-server-info")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Mirror, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        github = f"http://me:s%40cret@127.0.0.1:{server.server_port}/mirror"
        found = origin.commit_of(f"{github}/pytorch/pytorch", "v2.4.1", github)
        prepare, fetch, _ = order.order(job, ["6.1"], ROOM, chosen(github=github, build_directory=str(tmp_path)))[
            "steps"
        ]
        (tmp_path / ".gitconfig").write_text(*prepare["files"].values())
        Path(fetch["folder"]).mkdir()
        subprocess.run(fetch["argv"], env={"HOME": tmp_path, "PATH": os.environ["PATH"]}, check=True)
        server.shutdown()
    assert found == git(f"{fetch['folder']}/tree", "rev-parse", "HEAD") == job.revision
    assert seen == {(f"Basic {base64.b64encode(b'me:s@cret').decode()}",)}
    assert "cret" not in str(fetch["argv"])


@pytest.mark.parametrize("top", ["release-1.0/", ""])
def test_archive_may_have_one_directory_or_none(top, tmp_path):
    pack(tmp_path / "source.tar", {f"{top}setup.py": b"", f"{top}torch/a.py": b""})
    subprocess.run(origin.from_archive(str(tmp_path / "source.tar"), str(tmp_path / "tree")).argv, check=True)
    assert sorted(os.listdir(tmp_path / "tree")) == ["setup.py", "torch"]


def pack(path, members):
    """Bytes are a setuid file's, and text is a link's target."""
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size, member.mode = len(content), 0o6777
            archive.addfile(member, io.BytesIO(content))
    return str(path)


def test_tree_loses_its_modes_and_keeps_its_own_links(tmp_path):
    members = {"bin/th": b"#!", "lib/a": "../bin/th", "lib/b": "/final/bin/th", "lib/c": "/usr/bin/env"}
    files = results.extract(pack(tmp_path / "tree.tar", members), str(tmp_path / "new"), "/final")
    assert files == {"bin/th": 2, "lib/a": None, "lib/b": None, "lib/c": None}
    assert (tmp_path / "new/lib/b").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("members", [{"../beside": b""}, {"a": "../beside"}, {"a": ".", "b": "a/../beside"}])
def test_tree_cannot_reach_outside(members, tmp_path):
    with pytest.raises(StepError, match="out"):
        results.extract(pack(tmp_path / "tree.tar", {"file": b"", **members}), str(tmp_path / "new"), "/final")
    assert not (tmp_path / "beside").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"/proc/self/cgroup": "0::/a/b", "a/b/memory.max": "max", "a/memory.max": "2147483648", "a/cpu.max": "50 100"},
        {
            "/proc/self/cgroup": "2:memory:/a\n1:cpu,cpuacct:/a",
            "memory/memory.limit_in_bytes": "2147483648",
            "cpu,cpuacct/a/cpu.cfs_quota_us": "100000",
            "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_room_is_within_the_limits_of_control_groups(files, tmp_path):
    for path, text in {"/proc/meminfo": "MemAvailable:   8388608 kB", **files}.items():
        Tree(tmp_path).write(os.path.join("/sys/fs/cgroup", path), text)
    room = measure(Machine(str(tmp_path)), "/not/there/yet")
    assert (room["memory_mb"], room["processors"]) == (2048, 1)


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        (["[1,204 / 9,000] Compiling a.cc", "note"], "1,204 / 9,000"),
        (["[ 45%] Building"], "45%"),
        (["g++ a.cc"], "g++ a.cc"),
    ],
)
def test_progress_is_the_tools_own_count(lines, count):
    assert logs.count(lines) == count


def test_cause_is_the_first_error_and_has_no_password(tmp_path):
    noise = ["[1/9] Building error.cc.o", "g++ -Werror=format a.cc"] * 20
    errors = ["\x1b[31ma.cu(3): error: no such name", "fatal: cannot reach http://me:secret@mirror/"]
    (tmp_path / "log").write_text("\n".join(["old: error: earlier attempt", *noise, *errors, *noise, "stopped"]))
    cause = logs.cause(logs.tail(str(tmp_path / "log"), len("old: error: earlier attempt"))).splitlines()
    assert [*cause[:2], cause[-1]] == ["a.cu(3): error: no such name", "fatal: cannot reach http://mirror/", "stopped"]
