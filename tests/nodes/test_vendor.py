"""Plans for a toolkit, cuDNN and NCCL from other sources than conda-forge. molecule/sources carries such plans out."""

import io
import tarfile

import pytest
from support import plan as offline_plan
from support import rules

from ansible_collections.gpuready.stack.plugins.plugin_utils import planner, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply

NO_CHANNEL = "file:///nowhere"
DEBIAN = {"nvidia-cuda-toolkit": ["11.8.89~11.8.0-5~deb12u1"], "g++-11": ["11.3.0-12"]}
NVIDIA = {
    "cuda-toolkit-12-4": ["12.4.1-1", "12.4.0-1"],
    "cuda-toolkit-11-8": ["11.8.0-1"],
    **{f"libcudnn9{kind}-cuda-12": ["9.10.2.21-1", "9.8.0.87-1"] for kind in ("", "-dev")},
    **{f"libcudnn9{kind}-cuda-13": ["9.14.0.64-1"] for kind in ("", "-dev")},
    "libcudnn9-headers-cuda-12": ["9.10.2.21-1"],
    **{
        name: [f"2.26.5-1+cuda{each}" for each in ("13.0", "12.9", "12.4", "12.2")]
        for name in ("libnccl2", "libnccl-dev")
    },
}
RUNFILE, OLD_RUNFILE = "cuda_12.4.1_550.54.15_linux.run", "cuda_9.0.176_384.81_linux.run"
TARBALL = "cudnn-linux-x86_64-9.8.0.87_cuda12-archive.tar.xz"
DEBS = ("libcudnn8_8.9.7.29-1+cuda12.2_amd64.deb", "libcudnn8-dev_8.9.7.29-1+cuda12.2_amd64.deb")


@pytest.fixture
def plan(sources, tmp_path):
    """`files` are the names of those that gpuready_files holds."""

    def ask(names, where):
        make.questions.append("nvidia" if where["nvidia"] else "distro")
        offered = DEBIAN | (make.nvidia if where["nvidia"] else {})
        found = {name: dict.fromkeys(offered[name], "0" * 64) for name in names if name in offered}
        return {"offers": found, "from_nvidia": [], "problems": ""}

    def make(facts, files=(), /, purpose="provision", entries=None, **variables):
        folder = tmp_path / "files"
        folder.mkdir(exist_ok=True)
        for name in files:
            download(folder / name)
        given = {**sources, "driver": "none", "bazel": "none", "files": str(folder), **variables}
        chosen = settings.read({f"gpuready_{name}": value for name, value in given.items()})
        return planner.plan(Supply(facts, chosen, Memo(), ask), entries, (), purpose)

    make.questions, make.nvidia, make.folder = [], NVIDIA, tmp_path / "files"
    return make


@pytest.fixture
def node(bare, provisioned):
    return {**bare, "compilers": provisioned["compilers"]}


def download(path):
    if path.suffix == ".run":
        path.write_text("#!/bin/sh\n")
    elif path.suffix == ".deb":
        path.write_bytes(b"!<arch>\n" + b"data.tar".ljust(48) + b"0".ljust(10) + b"`\n")
    else:
        with tarfile.open(path, "w:xz") as archive:
            for name in ("top/include/a.h", "top/lib/a.so"):
                archive.addfile(tarfile.TarInfo(name), io.BytesIO())


def carry_out(facts, result):
    """Make the facts what the probe would read once the roles had run."""
    managed = facts["managed"]
    for change in result["changes"].values():
        job = change["piece"]["job"] or {}
        state = {"damaged": [], "linked": True, "has_compiler": True, "cached": True}
        managed["pieces"].append({"piece": change["piece"]["piece"], **state})
        managed["files"].update({file["path"]: file["content"] for file in change["files"]})
        managed["links"].update({link["path"]: link["target"] for link in change["links"]})
        managed["held"].update(job.get("holds", {}))
        managed["added_packages"] += job.get("install", ())
        add_packages(facts, job.get("install", {}))


def add_packages(facts, versions):
    facts["packages"].update(
        {name: {"version": version, "configured": True, "intact": True} for name, version in versions.items()}
    )


def job(result, layer):
    return result["changes"][layer]["piece"]["job"]


def refusal(result):
    refusals = (each for each in result["findings"] if each["severity"] == "refuse")
    assert not result["changes"]
    return "\n".join(f"{each['rule']}: {each['message']}. {each['remedy']}" for each in refusals)


def test_libraries_follow_the_toolkit_to_nvidias_repository_and_are_held(plan, node):
    result = plan(node, cuda="12.4", cuda_source="nvidia", conda_channel=NO_CHANNEL)
    assert job(result, "cuda")["install"] == {"cuda-toolkit-12-4": "12.4.1-1"}
    assert job(result, "cudnn")["install"] == {
        f"libcudnn9{each}-cuda-12": "9.10.2.21-1" for each in ("", "-dev", "-headers")
    }
    assert job(result, "nccl")["holds"] == {"nccl": dict.fromkeys(("libnccl2", "libnccl-dev"), "2.26.5-1+cuda12.4")}
    assert plan.questions == ["nvidia"]


def test_libraries_follow_the_toolkit_even_when_conda_forge_is_asked_for_bazel(plan, node):
    result = plan(node, cuda_source="nvidia", cuda="12.4", bazel="auto")
    assert result["sources"] == {"cuda": "nvidia", "cudnn": "nvidia", "nccl": "nvidia", "bazel": "conda-forge"}


@pytest.mark.parametrize(
    ("files", "wishes"),
    [
        ((), {"cuda": "12.4", "cuda_source": "nvidia"}),
        ((RUNFILE, TARBALL), {"nccl_source": "nvidia"}),
        ((OLD_RUNFILE,), {"waive": ["cuda-gcc"]}),
    ],
)
def test_second_run_changes_nothing_and_asks_no_source(plan, node, files, wishes):
    carry_out(node, plan(node, files, **wishes))
    plan.questions.clear()
    for name in files:
        (plan.folder / name).unlink()
    again = plan(node, conda_channel=NO_CHANNEL, **wishes)
    assert (again["verdict"] != "refuse", again["changes"], plan.questions) == (True, {}, [])


def test_default_is_still_conda_forge_and_asks_no_repository(plan, node):
    assert set(plan(node)["sources"].values()) == {"conda-forge"}
    assert not plan.questions


def test_release_that_only_the_distribution_has_comes_from_there(plan, node):
    result = plan(node, cuda="11.8")
    assert result["sources"] == {"cuda": "distro"}
    assert job(result, "cuda")["components"] == ["contrib", "non-free"]
    assert not job(result, "cuda").get("holds", {}).get("cuda-11.8")
    assert (plan.questions, rules(result, "warn")) == (["distro"], {"left-out"})


def test_runfile_gets_conda_forges_libraries_in_prefixes_of_their_own(plan, node):
    result = plan(node, ["cuda_12.2.2_535.104.05_linux.run"], cuda_source="runfile")
    assert result["sources"] == {"cuda": "runfile", "cudnn": "conda-forge", "nccl": "conda-forge"}
    assert result["changes"]["cudnn"]["conda"][0]["path"] == "/opt/gpuready/cudnn-for-12.2"


def test_local_cudnn_replaces_conda_forges_in_its_toolkit(plan, provisioned):
    changes = plan(provisioned, [TARBALL], cudnn_source="local")["changes"]
    assert list(changes) == ["cudnn"]
    assert "cudnn" in changes["cudnn"]["conda"][0]["absent"]
    assert not {"nccl", "libcublas"} & set(changes["cudnn"]["conda"][0]["absent"])
    assert changes["cudnn"]["piece"]["piece"]["form"] == "archive"


def test_runfile_replaces_conda_forges_toolkit_of_its_series(plan, provisioned):
    result = plan(provisioned, ["cuda_12.2.2_535.104.05_linux.run"], cuda_source="runfile")
    assert (
        result["changes"]["cuda"]["piece"].items() >= {"vacate": True, "old_prefix": "/opt/gpuready/cuda-12.2"}.items()
    )
    assert list(result["changes"]) == ["cuda", "cudnn", "nccl"]


def test_patches_follow_their_runfile_in_order(plan, node):
    patches = [f"cuda_9.0.176.{number}_linux.run" for number in (1, 2, 10)]
    result = plan(
        node, [*patches, OLD_RUNFILE, "cuda_8.0.61.2_linux.run"], waive=["cuda-gcc"], conda_channel=NO_CHANNEL
    )
    assert [each["path"].rpartition("/")[2] for each in result["changes"]["cuda"]["uploads"]] == [OLD_RUNFILE, *patches]


def test_runfile_gets_the_distributions_older_compiler(plan, node):
    change = plan(node, ["cuda_11.8.0_520.61.05_linux.run"], cudnn="none", nccl="none")["changes"]["cuda"]
    assert change["packages"]["install"] == {"g++-11": ""}
    assert change["piece"]["piece"]["compiler"]["host-compiler/g++"] == "/usr/bin/g++-11"


@pytest.mark.parametrize(
    ("files", "wishes", "words"),
    [
        ((), {"cuda": "12.4", "cuda_source": "runfile"}, "files lacks cuda_12.4*_linux.run"),
        ((), {"cuda_source": "runfile", "files": ""}, "in a directory on the controller, and set gpuready_files"),
        ((RUNFILE, DEBS[0]), {"cudnn_source": "local", "nccl": "none"}, f"lacks {DEBS[1]}"),
        ((RUNFILE.replace("linux", "linux_sbsa"),), {"cuda_source": "local"}, "sbsa.run, which is for aarch64"),
        (
            (OLD_RUNFILE, "nccl_2.2.13-1+cuda9.2_x86_64.txz"),
            {"nccl_source": "local", "cuda": "9.0"},
            "lacks nccl_*+cuda9.0*_x86_64.txz",
        ),
        ((OLD_RUNFILE,), {}, "cuda-gcc: nvcc of CUDA 9.0 cannot use the node's GCC 12"),
        ((), {"cuda": "11.8", "cuda_source": "nvidia"}, "cuda-gcc: nvcc of CUDA 11.8 cannot use the node's GCC 12"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(plan, node, files, wishes, words):
    assert words in refusal(plan(node, files, **wishes))


def test_truncated_file_stops_the_plan(plan, node):
    plan(node, [RUNFILE, TARBALL], nccl="none")
    (plan.folder / TARBALL).write_bytes((plan.folder / TARBALL).read_bytes()[:60])
    with pytest.raises(InputError, match="cannot be used: it is cut short"):
        plan(node, nccl="none")


def test_damage_is_repaired_from_the_same_files_or_they_are_named(plan, node):
    carry_out(node, plan(node, [RUNFILE], cudnn="none", nccl="none"))
    node["managed"]["pieces"][0]["damaged"] = ["/usr/local/cuda-12.4"]
    change = plan(node, cudnn="none", nccl="none")["changes"]["cuda"]
    assert (change["why"], change["piece"]["vacate"]) == (["repair /usr/local/cuda-12.4"], True)
    (plan.folder / RUNFILE).unlink()
    assert f"lacks {RUNFILE}" in refusal(plan(node, cudnn="none", nccl="none"))


def test_lost_hold_is_restored(plan, node):
    carry_out(node, plan(node, cuda="12.4", cuda_source="nvidia"))
    del node["managed"]["held"]["nccl"]
    assert plan(node)["changes"]["nccl"]["why"] == ["hold NCCL 2.26.5 at its version"]


def test_someone_elses_packages_are_shown_if_they_fit_and_never_replaced(plan, node):
    add_packages(node, dict.fromkeys(("libnccl2", "libnccl-dev"), "2.25.1-1+cuda12.8"))
    wishes = {"cuda": "12.4", "cuda_source": "nvidia"}
    for source in ("auto", "nvidia"):
        result = plan(node, nccl_source=source, **wishes)
        assert (result["stack"]["nccl"], job(result, "nccl")) == ("2.25.1", None)
    assert "replace libnccl-dev, libnccl2, which gpuready did not install" in refusal(plan(node, nccl="2.26", **wishes))


def test_someone_elses_toolkit_is_adopted_if_it_is_from_the_named_source(plan, node):
    node["toolkits"] = [{"path": "/usr/local/cuda-12.2", "version": "12.2", "default": True, "managed": False}]
    node["managed"]["links"]["/usr/local/cuda"] = "/usr/local/cuda-12.2"
    adopting = plan(node, cuda_source="runfile", conda_channel=NO_CHANNEL)
    assert (adopting["sources"], adopting["changes"]) == ({"cuda": "adopted"}, {})
    assert plan(node, cuda_source="nvidia")["sources"]["cuda"] == "nvidia"


def test_distributions_toolkit_needs_the_distributions_driver_of_its_age():
    wishes = {"gpus": ["V100"], "os": "debian12", "cuda_source": "distro"}
    assert offline_plan(**wishes)["stack"]["cuda"] == "11.8"
    for driver in ({"driver": "470"}, {"driver_source": "nvidia"}):
        assert "toolkit-source" in rules(offline_plan(**wishes, **driver), "refuse")


def test_distributions_toolkit_is_refused_where_the_driver_is_not_the_nodes(plan, node):
    node["driver"]["owner"] = "wsl"
    assert refusal(plan(node, cuda_source="distro")).startswith("toolkit-source")


def test_lock_holds_packages_and_files_by_their_hashes(plan, node):
    wishes = {"nccl_source": "nvidia"}
    entries = [plan(node, [RUNFILE, TARBALL], purpose="lock", **wishes)["entry"]]
    plan.nvidia = NVIDIA | {name: ["2.27.3-1+cuda12.4", *NVIDIA[name]] for name in ("libnccl2", "libnccl-dev")}
    assert job(plan(node, entries=entries, **wishes), "nccl")["install"]["libnccl2"] == "2.26.5-1+cuda12.4"
    plan.nvidia = {}
    with pytest.raises(SourceError, match="no longer has the locked NCCL"):
        plan(node, entries=entries, **wishes)
    (plan.folder / RUNFILE).write_text("#!/bin/sh\n# another\n")
    with pytest.raises(SourceError, match="is not the locked file"):
        plan(node, entries=entries, **wishes)


def test_lock_remembers_a_library_that_was_left_out(plan, node):
    entries = [plan(node, purpose="lock", cuda_source="distro")["entry"]]
    result = plan(node, entries=entries, cuda_source="distro")
    assert (result["sources"], rules(result, "warn")) == ({"cuda": "distro"}, {"left-out"})


def test_offline_plan_takes_any_release_as_a_file():
    result = offline_plan(gpus=["P4"], os="ubuntu16.04", cuda="9.0", cuda_source="runfile", cudnn_source="local")
    assert result["sources"].items() >= {"cuda": "runfile", "cudnn": "local"}.items()


def test_library_whose_prefix_was_filled_by_a_run_that_broke_off_is_still_linked(plan, node, provisioned):
    wishes = {"cuda_source": "runfile", "nccl": "none"}
    carry_out(node, plan(node, ["cuda_12.2.2_535.104.05_linux.run"], cudnn="none", **wishes))
    node["managed"]["prefixes"]["/opt/gpuready/cudnn-for-12.2"] = provisioned["managed"]["prefixes"][
        "/opt/gpuready/cuda-12.2"
    ]
    assert plan(node, **wishes)["changes"]["cudnn"]["why"][0].startswith("show cuDNN")
