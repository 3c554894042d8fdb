import json

import pytest
import support
from support import CATALOG, PROJECT

from ansible_collections.gpuready.stack.plugins.plugin_utils import profiles, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Host
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources import files

P4 = "tensorflow-1.10-p4"
GUIDES = {
    P4: ("384.130", "9.0", "7.1.4", "2.2.13", "0.15.2", {"tensorflow": "1.10.1", "keras": "2.2.2"}, "2.7"),
    "tensorflow-1.8-mx150": (
        "396",
        "9.2",
        "7.1.4",
        "2.2.13",
        "0.10.1",
        {"tensorflow": "1.8.0", "keras": "2.1.6"},
        "3.6",
    ),
    "mxnet-cuda8": ("375", "8.0", "5.1", None, None, {"mxnet": "0.9.5"}, "2.7"),
    "torch7": ("375", "8.0", "5.1", None, None, {"torch7": "7"}, None),
}


def read(**variables):
    return settings.read({f"gpuready_{name}": value for name, value in variables.items()})


def pins(chosen):
    return {wish.layer: wish.version for wish in chosen.request.wishes}


def messages(result, rule):
    return [finding["message"] for finding in result["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize("name", GUIDES)
def test_plan_gives_the_guides_versions(name):
    *layers, frameworks, python = GUIDES[name]
    done = support.run("gpuready", "plan", "--profile", name, "--json")
    stack = json.loads(done.stdout)["stack"]
    assert [stack[layer] for layer in ("driver", "cuda", "cudnn", "nccl", "bazel")] == layers
    assert {each["name"]: each["version"] for each in stack["frameworks"]} == frameworks
    assert {each["python"] for each in stack["frameworks"]} == {python}


@pytest.mark.parametrize(
    ("name", "frameworks"),
    [("pytorch", {"torch"}), ("tensorflow", {"tensorflow", "keras"}), ("jax", {"jax"}), ("workstation", {"torch"})],
)
@pytest.mark.parametrize("gpu", ["P4", "H100"])
def test_current_profile_fits_old_and_new_gpus(name, frameworks, gpu):
    result = support.plan(profile=name, gpus=[gpu], os="debian12")
    assert {each["name"] for each in result["stack"]["frameworks"]} == frameworks


@pytest.mark.parametrize("name", profiles.known())
def test_profile_holds_good_variables_and_is_documented(name):
    assert profiles.named(name).settings.keys() <= settings.DEFAULTS.keys()
    assert read(profile=name).details
    assert f"`{name}`" in (PROJECT / "docs/guides.md").read_text()


@pytest.mark.parametrize("name", GUIDES)
def test_the_files_that_a_profile_names_are_recognised_as_its_releases(name, tmp_path):
    profile = profiles.named(name)
    for file in (file for names in profile.files.values() for file in names.split(" with ")):
        (tmp_path / file).write_text("x")
    found = files.listed(str(tmp_path), Host(system=profile.machine["os"]))
    assert {file.layer for file in found} == profile.files.keys()


def test_plan_lists_the_files_to_fetch_and_where_to_put_them():
    findings = [each for each in support.plan(profile=P4)["findings"] if each["rule"] == "needs-file"]
    assert [each["about"] for each in findings] == [["cuda"], ["cudnn"], ["nccl"]]
    assert "nccl_2.2.13-1+cuda9.0_x86_64.txz" in findings[2]["message"]
    assert all("gpuready_files" in each["remedy"] for each in findings)


def test_node_is_refused_before_any_change_with_every_missing_file(plan, bare, tmp_path):
    result = plan(bare, profile=P4, files=str(tmp_path))
    assert (result["verdict"], result["todo"]) == ("refuse", [])
    assert messages(result, "missing-file") == [
        f"{tmp_path} lacks {each}" for each in profiles.named(P4).files.values()
    ]


def test_file_names_are_not_offered_for_another_release():
    assert messages(support.plan(profile=P4, cudnn="7.2"), "needs-file") == [
        "gpuready cannot download cuda_9.0.176_384.81_linux.run",
        "gpuready cannot download nccl_2.2.13-1+cuda9.0_x86_64.txz",
    ]


def test_the_guides_machine_gives_way_to_the_users():
    assert support.plan(profile="mxnet-cuda8", gpus=["GTX 1080"])["stack"]["driver"] == "375"
    assert int(support.plan(profile="mxnet-cuda8", os="ubuntu18.04")["stack"]["driver"]) > 375
    on_node = read(profile=P4)
    assert (on_node.request.host, pins(on_node)["driver"]) == (Host(), "")


def test_variables_overrule_the_profile_and_a_source_goes_with_its_release():
    chosen = read(profile=" TensorFlow_1.10_P4 ", cudnn="7.6", samples="no")
    origins = {wish.layer: wish.origin for wish in chosen.request.wishes}
    assert (pins(chosen)["cudnn"], origins["cudnn"], origins["nccl"], chosen.samples) == ("7.6", "", "local", False)


def test_frameworks_add_to_the_profiles_unless_they_name_a_version():
    amended = read(profile=P4, frameworks=[{"name": "tf", "archive": "/src/tf.tar.gz"}, "jax"])
    assert {"tensorflow": "1.10.1", "keras": "2.2.2", "jax": ""}.items() <= pins(amended).items()
    assert (amended.details["tensorflow"].archive, amended.details["tensorflow"].packages) == (
        "/src/tf.tar.gz",
        ("h5py",),
    )
    replaced = read(profile=P4, frameworks="tensorflow==1.12")
    assert not next(wish for wish in replaced.request.wishes if wish.layer == "tensorflow").from_source
    assert read(profile=P4, frameworks="none").details == {}


def test_options_for_all_frameworks_overrule_the_profiles():
    wishes = profiles.request(CATALOG, {"profile": P4, "python": "3.6", "from": "wheel"}, solve=True).wishes
    assert [(each.python, each.from_source) for each in wishes if each.layer == "tensorflow"] == [("3.6", False)]


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"profile": "tensorflow-1.10"}, "Did you mean 'tensorflow-1.10-p4'"),
        ({"frameworks": [{"name": "tensorflow", "ref": 1.10}]}, "Quote it"),
        ({"frameworks": [{"name": "tensorflow", "ref": "--upload-pack=x"}]}, "is not a ref"),
        ({"frameworks": [{"name": "mxnet", "ref": "v1", "archive": "a.tgz"}]}, "either an archive"),
        ({"frameworks": [{"name": "torch", "from": "wheel", "ref": "main"}]}, "ref is for a source build"),
        ({"frameworks": [{"name": "torch", "from": "package"}]}, "Only torch7"),
        ({"frameworks": [{"name": "torch", "packages": ["--index-url x"]}]}, "is not a requirement"),
        ({"frameworks": [{"name": "mxnet", "options": {"USE CUDA": 1}}]}, "needs a plain name"),
        ({"build_jobs": "0"}, "a number above 0"),
        ({"workstation": "jupiterlab"}, "Did you mean 'jupyterlab'"),
    ],
)
def test_bad_setting_names_its_cause(variables, complaint):
    with pytest.raises(InputError, match=complaint):
        read(**variables)


@pytest.mark.parametrize("typed", ["h5py>=2,<3, a[b,c]", ["h5py >=2, <3", " a[b,c]"]])
def test_packages_as_text_or_as_a_list(typed):
    packages = read(frameworks=[{"name": "torch", "packages": typed}]).details["torch"].packages
    assert packages == ("h5py<3,>=2", "a[b,c]")
