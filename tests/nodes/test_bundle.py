import hashlib
import json
import zipfile

import pytest
from support import DATA, coming

from ansible_collections.gpuready.stack.plugins.plugin_utils.bundles import archive, gathering
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Host

STACK = {"frameworks": "torch==2.6", "cudnn": "none", "nccl": "none", "bazel": "none"}
NO_SOURCES = {"conda_channel": "http://127.0.0.1:9/conda", "pypi_index": "http://127.0.0.1:9/simple"}
SAMPLE = DATA / "format-1.bundle"


@pytest.fixture
def bundle(plan, bare, provisioned, tmp_path):
    """Made from a provisioned node, for the bare one. The stand-in for its apt has no dependencies."""
    entry = plan(bare, purpose="lock", **STACK)["entry"]
    changes = plan(gathering.as_if_bare(provisioned), entries=[entry], **STACK)["changes"]
    (tmp_path / ("0" * 64)).write_text("a package")

    def download(jobs):
        versions = {name: version or "1" for job in jobs for name, version in job["install"].items()}
        return [
            {"name": name, "version": version, "file": f"{name}.deb", "sha256": "0" * 64, "is_nvidias": False}
            for name, version in versions.items()
        ]

    kit = gathering.Gathering(entry, Host(), str(tmp_path)).kit(changes, download)
    archive.write(tmp_path / "site.bundle", gathering.merged([kit, kit]), tmp_path)
    plan.questions.clear()
    return str(tmp_path / "site.bundle")


def test_bare_node_is_planned_from_the_bundle_alone(plan, bare, bundle):
    result = plan(bare, bundle=bundle, **STACK, **NO_SOURCES)
    changes = result["changes"]
    assert (plan.questions, coming(result)["libcuda1"]) == ([], "535.309.01-0+deb12u1")
    assert changes["driver"]["packages"]["pool"] == changes["driver"]["switch"]["new"]["packages"]["pool"]
    assert (
        f"{changes['pytorch']['wheels'][0]['index']}/torch/torch-2.6.0-py3-none-any.whl".removeprefix("file://")
        in (changes["pytorch"]["bundle"]["files"])
    )
    assert "127.0.0.1" not in json.dumps(changes)
    needed = {each for change in changes.values() for each in change.get("bundle", {}).get("files", {}).values()}
    assert {f"files/{each}" for each in needed} == {*zipfile.ZipFile(bundle).namelist()} - {archive.MANIFEST}


def test_bundle_holds_no_address(bundle):
    assert b"127.0.0.1" not in zipfile.ZipFile(bundle).read(archive.MANIFEST)


def test_other_hardware_and_other_wishes_are_refused(plan, bare, bundle):
    with pytest.raises(InputError, match="no longer fits the wishes"):
        plan(bare, bundle=bundle, **{**STACK, "frameworks": "torch==2.7"})
    bare["gpus"][0]["device_id"] = "27b8"
    with pytest.raises(InputError, match="no entry for L4"):
        plan(bare, bundle=bundle, **STACK)


def test_bundle_of_another_lock_file_is_refused(plan, bare, bundle):
    other = plan(bare, purpose="lock", driver="535.261.03", **STACK)["entry"]
    with pytest.raises(SourceError, match="was not made for this node's entry"):
        plan(bare, entries=[other], bundle=bundle, **STACK)


def test_driver_is_gathered_from_the_sources_that_its_role_adds(plan, bare, tmp_path):
    asked = []
    changes = plan(bare, roles=["driver"], driver="580")["changes"]
    gathering.Gathering({}, Host(), str(tmp_path)).kit(changes, lambda jobs: asked.extend(jobs) or [])
    (job,) = (each for each in asked if "libcuda1" in each["install"])
    assert job["nvidia"]["url"].endswith("/debian12/x86_64")


def test_repair_adds_no_source(plan, provisioned, bundle):
    provisioned["packages"]["libcuda1"]["intact"] = False
    change = plan(provisioned, roles=["driver"], bundle=bundle, **STACK, **NO_SOURCES)["changes"]["driver"]
    assert change["packages"]["pool"] == change["switch"]["new"]["packages"]["pool"]


def test_source_build_is_refused_with_the_reason(tmp_path):
    with pytest.raises(InputError, match="fetches source code"):
        gathering.Gathering({}, Host(), str(tmp_path)).kit({"mxnet": {"build": {}}}, list)


def test_every_changed_byte_and_every_cut_is_noticed(tmp_path):
    whole, path = SAMPLE.read_bytes(), tmp_path / "altered"
    for place in range(len(whole)):
        for altered in (whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :], whole[:place]):
            path.write_bytes(altered)
            with pytest.raises(SourceError, match="is damaged"):
                archive.read(str(path))


def test_format_1_opens(tmp_path):
    (kit,) = archive.read(str(SAMPLE))
    for sha256 in kit["files"].values():
        archive.extract(zipfile.ZipFile(SAMPLE), sha256, tmp_path / "file")
        assert hashlib.sha256((tmp_path / "file").read_bytes()).hexdigest() == sha256
    assert kit["entry"]["stack"]["bazel"]["version"] == "7.7.1"


def test_later_format_and_missing_file_name_their_cause(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT", 2)
        archive.write(tmp_path / "later", [], tmp_path)
    with pytest.raises(InputError, match="has format 2"):
        archive.read(str(tmp_path / "later"))
    with pytest.raises(InputError, match="No such file"):
        archive.read(str(tmp_path / "none"))
