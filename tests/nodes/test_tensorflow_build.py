"""The recipe for every release, against a stand-in for `configure`. molecule/builds has it compile."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import CATALOG

from ansible_collections.gpuready.stack.plugins.plugin_utils import wishes
from ansible_collections.gpuready.stack.plugins.plugin_utils.answer import answer
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.recipe import Inputs, Workshop
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.tensorflow import TensorFlow
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.versions import below, within

TREE = Path(__file__).parents[2] / "molecule/builds/trees/tensorflow"
ROWS = {row.words("releases")[-1]: row for row in CATALOG.rows("builds", framework="tensorflow")}
SHOP = Workshop(
    capabilities=["6.1", "8.9"],
    jobs=3,
    memory_mb=9000,
    tree="/build/tree",
    scratch="/build/scratch",
    output="/build/output",
    prefix="",
    python=sys.executable,
    github="",
    bazel_cache="",
)
TOOLKIT = (
    *("bin/nvcc", "nvvm/libdevice", "include/nccl.h", "extras/CUPTI/include/cupti.h"),
    *("lib64/libcudart.so.9.0", "lib64/libcudnn.so.7", "lib64/libnccl.so.2"),
)


def recipe(version, **changes):
    inputs = Inputs(
        name="tensorflow",
        version=version,
        python="3.6",
        arch="x86_64",
        system="debian12",
        cuda="9.0",
        cudnn="7.1.4",
        nccl="2.2.13",
        toolkit="/usr/local/cuda-9.0",
        cc="/usr/bin/gcc",
        cxx="/usr/bin/g++",
        bazel="6.5.0",
        bazel_command="/bin/true",
        is_hermetic=not below(version, "2.18"),
        options={},
    )
    return TensorFlow(replace(inputs, **changes))


def step(title, version, shop=SHOP, **changes):
    return next(each for each in recipe(version, **changes).steps(shop) if each.title == title)


@pytest.fixture
def configured(tmp_path):
    """Run the steps before the compilation, and return the rc file that they leave."""

    def run(version, cache="", without="", **changes):
        tree, toolkit = shutil.copytree(TREE, tmp_path / "the tree", dirs_exist_ok=True), tmp_path / "cuda"
        (tree / "RELEASE").write_text(version)
        for path in TOOLKIT:
            (toolkit / path).parent.mkdir(parents=True, exist_ok=True)
            (toolkit / path).touch()
        shop = replace(SHOP, scratch=str(tmp_path / "scratch"), bazel_cache=cache)
        for each in recipe(version, toolkit=str(toolkit), **changes).steps(shop):
            if each.title == "compile":
                break
            for path, text in each.files.items():
                (tree / path).parent.mkdir(exist_ok=True)
                (tree / path).write_text(text)
            environment = {"PATH": os.defpath, **each.environment, **({without: ""} if without else {})}
            subprocess.run(each.argv, cwd=tree, env=environment, stdin=subprocess.DEVNULL, check=True)
        return (tree / ".tf_configure.bazelrc").read_text()

    return run


@pytest.mark.parametrize("version", ROWS)
def test_configure_has_nothing_to_ask(version, configured):
    written = configured(version)
    assert f"CAPABILITIES={'6.1,8.9' if below(version, '2.4') else 'sm_61,compute_89'}\n" in written
    assert "--config=cuda" in [*written.split(), *step("compile", version).argv]
    assert "native" not in written


def test_stand_in_notices_a_prompt(configured, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        configured("1.10.1", without="TF_NEED_AWS")
    assert "would ask for TF_NEED_AWS" in capfd.readouterr().err


@pytest.mark.parametrize("version", ["1.8.0", "1.12.3", "2.15.1"])
def test_nccl_can_be_left_out(version, configured):
    assert "NCCL_INSTALL_PATH" not in configured(version, nccl="")


@pytest.mark.parametrize("version", ["1.10.1", "2.18.1"])
def test_steps_bear_being_run_again(version, configured):
    assert configured(version, cache="/cache") == configured(version, cache="/cache")


@pytest.mark.parametrize(
    ("bazel", "place", "line"),
    [
        ("6.5.0", "/my cache", "build '--disk_cache=/my cache'"),
        ("6.5.0", "grpcs://cache:9092", "build --remote_cache=grpcs://cache:9092"),
        ("0.15.2", "https://me:secret@cache", "build --remote_http_cache=https://me:secret@cache"),
        ("0.15.2", "grpc://cache:9092", "build --remote_cache=cache:9092"),
        ("0.10.1", "/cache", "build:opt --copt=-mavx"),
    ],
)
def test_cache_is_in_the_rc_file_alone(bazel, place, line, configured):
    assert configured("1.10.1", cache=place, bazel=bazel).splitlines()[-1] == line
    for each in recipe("1.10.1", bazel=bazel).steps(replace(SHOP, bazel_cache=place)):
        assert place not in repr((each.argv, each.environment))


@pytest.mark.parametrize(
    ("bazel", "flag"),
    [
        ("0.15.2", "--local_resources=9000,3,1.0"),
        ("0.26.1", "--local_ram_resources=9000"),
        ("6.5.0", "--local_ram_resources=9000"),
        ("7.4.1", "--local_resources=memory=9000"),
    ],
)
def test_each_bazel_is_told_the_room(bazel, flag):
    assert {"--jobs=3", flag} <= set(step("compile", "1.10.1", bazel=bazel).argv)


@pytest.mark.parametrize(
    ("version", "target"), [("1.8.0", "build_pip_package"), ("2.16.2", "build_pip_package"), ("2.17.1", "wheel")]
)
def test_target(version, target):
    assert step("compile", version).argv[-1] == f"//tensorflow/tools/pip_package:{target}"


def test_options_overrule():
    options = {"HERMETIC_CUDA_VERSION": "12.5.1", "LOCAL_CUDA_PATH": "", "BAZEL_FLAGS": "--jobs=9 '--copt=-DA=b c'"}
    compiling = step("compile", "2.18.1", options={**options, "TF_NEED_MPI": "1"})
    assert compiling.environment["TF_NEED_MPI"] == "1"
    assert {"--repo_env=HERMETIC_CUDA_VERSION=12.5.1", "--repo_env=LOCAL_CUDA_PATH="} <= set(compiling.argv)
    assert compiling.argv[-3:-1] == ["--jobs=9", "--copt=-DA=b c"]


def test_clang_is_installed_for_those_who_choose_it():
    options = {"TF_CUDA_CLANG": "1"}
    assert "clang" in recipe("2.18.1", options=options).needs().to_build["apt"]
    assert "clang" not in recipe("2.18.1").needs().to_build["apt"]
    environment = step("configure", "2.18.1", options=options).environment
    assert "CLANG_CUDA_COMPILER_PATH" in environment
    assert "CUDA_NVCC" not in environment


def test_xla_is_off_for_a_gpu_that_it_lacks():
    kepler = replace(SHOP, capabilities=["3.0", "6.1"])
    assert [step("configure", "1.15.5", shop).environment["TF_ENABLE_XLA"] for shop in (SHOP, kepler)] == ["1", "0"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"cudnn": ""}, "without cudnn"),
        ({"options": {"CC_OPT_FLAGS": "-O3 -march=native"}}, "builder's own processor"),
        ({"options": {"BAZEL_FLAGS": "'--copt"}}, "cannot be split"),
    ],
)
def test_bad_input_is_named(changes, words):
    with pytest.raises(InputError, match=words):
        recipe("2.15.1", **changes).steps(SHOP)


@pytest.mark.parametrize("version", ROWS)
def test_requirements_name_each_package_once(version):
    names = [Requirement(each).name for each in recipe(version).needs().requirements]
    assert len(names) == len(set(names))
    assert ("numpy" in names) == below(version, "2.14")


@pytest.mark.parametrize("version", ["1.0.1", "1.8.0", "1.13.2", "2.2.3", "2.9.3", "2.15.1", "2.20.0"])
def test_offline_plan_has_the_releases_own_bazel(version):
    options = {"gpus": "P4", "frameworks": f"tensorflow=={version}", "from": "source"}
    stack = answer(CATALOG, wishes.request(CATALOG, options, solve=True)).stack
    assert within(stack["bazel"].version, ROWS[version]["bazel_tested"])


@pytest.mark.parametrize(("gpu", "version", "major"), [("P4", "1.8", "9"), ("P4", "2.11", "11"), ("L4", "2.18", "12")])
def test_offline_plan_has_no_cuda_too_new_to_build_with(gpu, version, major):
    options = {"gpus": gpu, "frameworks": f"tensorflow=={version}", "from": "source"}
    assert answer(CATALOG, wishes.request(CATALOG, options, solve=True)).stack["cuda"].version.split(".")[0] == major
