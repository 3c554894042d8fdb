"""What MXNet's recipe decides for the releases, systems and options that the lab cannot build."""

from dataclasses import replace

import pytest

from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.mxnet import Mxnet
from ansible_collections.gpuready.stack.plugins.plugin_utils.builds.recipe import Inputs, Workshop

SHOP = Workshop(["5.2", "6.0"], 3, 9000, "/tree", "/scratch", "/output", "", "/tools/bin/python", "file:///github", "")
GUIDE = Inputs(
    "mxnet", "0.9.5", "2.7", "x86_64", "ubuntu14.04", "8.0", "5.1", "", "/cuda", "cc", "c++", "", "", False, {}
)


def recipe(**changes):
    return Mxnet(replace(GUIDE, **changes))


def files(**changes):
    return {path: text for step in recipe(**changes).steps(SHOP) for path, text in step.files.items()}


def switches(**changes):
    """From config.mk, or from CMake's command line."""
    lines = files(**changes).get("config.mk", "").splitlines()[1:]
    words = [word[2:] for step in recipe(**changes).steps(SHOP) for word in step.argv if word.startswith("-D")]
    return dict([*(line.split(" = ", 1) for line in lines), *(word.split("=", 1) for word in words)])


@pytest.mark.parametrize(("version", "tag"), [("0.9.3", "v0.9.3"), ("0.10.0", "v0.10.0"), ("0.11.0", "0.11.0")])
def test_the_early_tags_start_with_v(version, tag):
    assert recipe(version=version).ref() == tag


def test_the_guide_s_configuration_follows_upstream_s_defaults():
    assert files()["config.mk"].startswith("include /tree/make/config.mk\n")
    expected = {"USE_CUDA": "1", "USE_CUDA_PATH": "/cuda", "USE_CUDNN": "1", "USE_NCCL": "0", "CXX": "c++"}
    assert expected.items() <= switches().items()


@pytest.mark.parametrize(("version", "program"), [("1.7.0", "make"), ("1.8.0", "cmake")])
def test_later_releases_take_cmake_and_both_keep_to_the_jobs(version, program):
    (argv,) = (step.argv for step in recipe(version=version).steps(SHOP) if step.title.startswith("compiling"))
    assert argv[0] == program
    assert {"--jobs=3", "3"} & {*argv}
    assert any(each.startswith("cmake") for each in recipe(version=version).needs().requirements) == (program != "make")


def test_only_the_given_capabilities_are_compiled():
    assert switches()["CUDA_ARCH"].split("-gencode ")[1:] == [
        *("arch=compute_52,code=sm_52 ", "arch=compute_60,code=sm_60 ", "arch=compute_60,code=compute_60")
    ]
    assert switches(version="1.9.1")["MXNET_CUDA_ARCH"] == "5.2;6.0+PTX"


@pytest.mark.parametrize("version", ["0.9.5", "1.9.1"])
def test_nothing_is_taken_from_the_builder_or_the_network(version):
    found = switches(version=version)
    assert {found[f"USE_{name}"] for name in ("F16C", "GPERFTOOLS", "JEMALLOC", "MKLDNN", "INTGEMM")} == {"0"}
    assert found["USE_BLAS"].startswith("open")
    assert switches(version=version, arch="aarch64")["USE_SSE"] == "0"


@pytest.mark.parametrize(
    ("version", "system", "has_opencv"),
    [
        ("1.4.1", "ubuntu18.04", True),
        ("1.4.1", "ubuntu20.04", False),
        ("1.5.0", "ubuntu20.04", True),
        ("1.9.1", "amzn2023", False),
    ],
)
def test_opencv_is_used_where_the_release_takes_the_system_s(version, system, has_opencv):
    assert switches(version=version, system=system)["USE_OPENCV"] == str(int(has_opencv))
    assert ("libopencv-dev" in recipe(version=version, system=system).needs().to_run["apt"]) == has_opencv


@pytest.mark.parametrize(("version", "off"), [("0.9.5", "0"), ("1.9.1", "OFF")])
def test_options_overrule_the_switches_and_the_packages(version, off):
    options = {"USE_OPENCV": off, "USE_LAPACK": off, "USE_BLAS": "atlas", "USE_F16C": "1", "USE_S3": "1"}
    assert options.items() <= switches(version=version, options=options).items()
    assert recipe(version=version, options=options).needs().to_run == {
        "apt": ["graphviz", "libatlas-base-dev"],
        "dnf": ["graphviz", "atlas-devel"],
    }


@pytest.mark.parametrize(
    ("version", "numpy"),
    [("0.9.5", '"numpy"'), ("1.1.0", "<=1.13.3"), ("1.3.1", "<=1.15.0"), ("1.4.1", "<=1.15.2"), ("1.9.1", "<1.24")],
)
def test_the_wheel_asks_for_a_numpy_that_works(version, numpy):
    assert numpy in files(version=version)["setup_wheel.py"]
