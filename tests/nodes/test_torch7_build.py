"""What Torch7's recipe decides for the toolkits that the lab lacks, and the plan for NVIDIA's package."""

import subprocess
from dataclasses import replace

import pytest

from ansible_collections.gpuready.stack.plugins.plugin_utils import planner, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.recipe import Inputs, Workshop
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.torch7 import Torch7
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply

SHOP = Workshop(["5.2", "6.0"], 3, 9000, "/tree", "/scratch", "/output", "/prefix", "", "file:///github", "")
GUIDE = Inputs("torch7", "7", "", "x86_64", "ubuntu14.04", "8.0", "5.1", "", "/cuda", "cc", "c++", "", "", False, {})


def recipe(**changes):
    return Torch7(replace(GUIDE, **changes))


def steps_with(word, shop=SHOP, **changes):
    return [step for step in recipe(**changes).steps(shop) if word in step.argv]


@pytest.mark.parametrize(
    ("cuda", "repository", "ref", "flags"),
    [
        ("8.0", "torch/distro", "master", ""),
        ("9.2", "torch/distro", "master", "-D__CUDA_NO_HALF_OPERATORS__"),
        ("10.0", "nagadomi/distro", "cuda10", "-D__CUDA_NO_HALF_OPERATORS__"),
    ],
)
def test_the_toolkit_decides_the_source_and_the_flags(cuda, repository, ref, flags):
    assert (recipe(cuda=cuda).repository, recipe(cuda=cuda).ref()) == (repository, ref)
    (install,) = steps_with("install.sh", cuda=cuda)
    assert install.environment["TORCH_NVCC_FLAGS"] == flags
    assert install.environment["TORCH_CUDA_ARCH_LIST"] == "5.2;6.0+PTX"


@pytest.mark.parametrize(
    ("changes", "branch"),
    [
        ({}, None),
        ({"cudnn": "6.0"}, "R6"),
        ({"cuda": "10.1", "cudnn": "7.6"}, "R7"),
        ({"options": {"CUDNN_BRANCH": "mine"}}, "mine"),
        ({"cudnn": "7.1", "options": {"CUDNN_BRANCH": ""}}, None),
    ],
)
def test_the_binding_is_the_tree_s_own_or_the_branch_for_the_cudnn(changes, branch):
    (bind,) = steps_with("cudnn-scm-1.rockspec", **changes)
    clones = [step.argv[3:] for step in steps_with("clone", **changes)]
    url = "file:///github/soumith/cudnn.torch.git"
    assert clones == ([[f"--branch={branch}", "--", url, bind.folder]] if branch else [])
    assert (bind.folder == "extra/cudnn") == (not branch)


def test_without_cudnn_there_is_no_binding():
    assert not steps_with("clone", cudnn="") + steps_with("cudnn-scm-1.rockspec", cudnn="")


@pytest.mark.parametrize(("given", "flag"), [(["-j64"], "-j3"), ([], "")])
def test_a_rock_gets_no_more_jobs_than_the_build(tmp_path, given, flag):
    (install,) = steps_with("install.sh", replace(SHOP, scratch=str(tmp_path)))
    (tmp_path / "Makefile").write_text("all:\n\t@echo $(filter -j%,$(MAKEFLAGS))\n")
    argv = ["sh", "-c", install.files[f"{tmp_path}/make"], "make", *given]
    done = subprocess.run(argv, cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == flag


def test_options_overrule_all_but_the_prefix():
    options = {"TORCH_NVCC_FLAGS": "-lineinfo", "TORCH_LUA_VERSION": "LUA52"}
    assert options.items() <= steps_with("install.sh", options=options)[0].environment.items()
    launchers = recipe(options=options).steps(SHOP)[-1].files
    assert launchers["/prefix/launchers/torch7-luajit"].endswith('exec /prefix/bin/lua "$@"\n')
    with pytest.raises(InputError, match="PREFIX"):
        recipe(options={"PREFIX": "/usr"}).steps(SHOP)


DEB, NCCL = "torch7-nv_0.9.99-1+cuda12.2_amd64.deb", "libnccl1_1.2.3-1+cuda12.2_amd64.deb"
WAIVERS = ["build-cuda", "build-libraries"]


@pytest.fixture
def trusty(provisioned):
    """The lab's node under another name. The stand-in packages are for its CUDA."""
    provisioned["system"].update(distribution="ubuntu", version="14.04")
    return provisioned


@pytest.fixture
def plan(sources, tmp_path):
    """`files` are in gpuready_files, and `offered` are the versions that the node's apt has."""

    def make(facts, files=(), offered=(), purpose="provision", entries=None, waive=(), **more):
        def ask(names, where):
            assert not where["nvidia"]
            return {"offers": {"torch7-nv": dict.fromkeys(offered, "0" * 64)}, "from_nvidia": [], "problems": ""}

        for name in files:
            (tmp_path / name).write_bytes(b"!<arch>\n" + b"data.tar".ljust(48) + b"0".ljust(10) + b"`\n")
        wishes = {"frameworks": [{"name": "torch7", "from": "package"}], "cuda": "12.2", "waive": [*WAIVERS, *waive]}
        chosen = {**sources, "files": str(tmp_path), **wishes, **more}
        given = {f"gpuready_{name}": each for name, each in chosen.items()}
        supply = Supply(facts, settings.read(given, ["torch7"]), Memo(), ask)
        return planner.plan(supply, entries, ["torch7"], purpose)

    return make


def have(facts, version="0.9.99-1+cuda12.2", is_ours=True, intact=True):
    facts["packages"]["torch7-nv"] = {"version": version, "configured": True, "intact": intact}
    facts["managed"]["added_packages"] += ["torch7-nv"] * is_ours
    return facts


def refusals(result):
    return [(each["rule"], each["message"]) for each in result["findings"] if each["severity"] == "refuse"]


def test_the_files_for_the_plan_s_cuda_are_uploaded(plan, trusty):
    change = plan(trusty, [DEB, NCCL, "torch7-nv_0.9.99-1+cuda7.5_amd64.deb"])["changes"]["torch7"]
    assert change["packages"]["install"] == {"torch7-nv": "0.9.99-1+cuda12.2"}
    assert change["packages"]["files"] == [f"/var/cache/gpuready/files/{name}" for name in (NCCL, DEB)]


def test_without_files_the_node_s_apt_is_asked(plan, trusty):
    result = plan(trusty, offered=["0.9.99-1+cuda8.0", "0.9.98-1+cuda12.2"])
    assert result["changes"]["torch7"]["packages"]["install"] == {"torch7-nv": "0.9.98-1+cuda12.2"}
    assert refusals(plan(trusty, offered=["0.9.99-1+cuda8.0"])) == [
        ("missing-file", "neither gpuready_files nor the node's apt has torch7-nv_*+cuda12.2_amd64.deb")
    ]


def test_other_systems_are_refused_unless_that_is_waived(plan, provisioned):
    assert refusals(plan(provisioned, [DEB])) == [
        ("torch7-package", "torch7-nv is a package for ubuntu14.04 x86_64, and the node is debian12 x86_64")
    ]
    assert "torch7" in plan(provisioned, [DEB], waive=["torch7-package"])["changes"]


def test_a_converged_node_needs_no_file_and_a_damaged_one_is_repaired(plan, trusty):
    assert "torch7" not in plan(have(trusty))["changes"]
    change = plan(have(trusty, intact=False), [DEB])["changes"]["torch7"]
    assert change["packages"]["reinstall"] == {"torch7-nv": "0.9.99-1+cuda12.2"}


def test_someone_else_s_package_is_kept_and_never_replaced(plan, trusty):
    assert "torch7" not in plan(have(trusty, is_ours=False, intact=False))["changes"]
    assert refusals(plan(have(trusty, "0.9.99-1+cuda7.5", is_ours=False), [DEB]))[0][0] == "path-taken"


def test_a_source_build_s_launchers_give_way(plan, trusty):
    links = {"th": "/opt/gpuready/envs/torch7-7/launchers/th", "torch7-luajit": "/home/me/luajit"}
    trusty["managed"]["links"].update({f"/usr/local/bin/{name}": target for name, target in links.items()})
    assert plan(have(trusty))["changes"]["torch7"]["absent"] == ["/usr/local/bin/th"]


def test_a_lock_holds_the_version_and_the_hashes(plan, trusty, tmp_path):
    entry = plan(trusty, [DEB], purpose="lock")["entry"]
    result = plan(trusty, [DEB.replace("0.9.99", "1.0.0")], entries=[entry])
    assert result["changes"]["torch7"]["packages"]["install"] == {"torch7-nv": "0.9.99-1+cuda12.2"}
    (tmp_path / DEB).write_bytes((tmp_path / DEB).read_bytes().replace(b"data.tar   ", b"data.tar.xz"))
    with pytest.raises(SourceError, match="not the locked file"):
        plan(trusty, entries=[entry])


@pytest.mark.parametrize("kind", ["source", "package"])
def test_without_cuda_it_is_refused(plan, trusty, kind):
    result = plan(trusty, cuda="none", frameworks=[{"name": "torch7", "from": kind}])
    assert [rule for rule, _ in refusals(result)] == ["build-needs"]
