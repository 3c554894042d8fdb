import hashlib
import io
import json
import zipfile

import pytest
from support import serving

from ansible_collections.gpuready.stack.plugins.module_utils import bazel_binaries
from ansible_collections.gpuready.stack.plugins.module_utils.probe.facts import gather
from ansible_collections.gpuready.stack.plugins.plugin_utils import lockfile, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.choice import Choice
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.findings import Notes
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.planner import ROLES
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply

COMMAND = "/usr/local/bin/bazel"
BINARY, INSTALLER = "bazel-5.3.0-linux-x86_64", "bazel-0.10.1-installer-linux-x86_64.sh"


def release(text="a program"):
    """Like Bazel's binary and its installer, something that ends in a zip archive."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("bazel-real"), text)
    return b"#!/bin/sh\n" + packed.getvalue()


HASH = hashlib.sha256(release()).hexdigest()


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    root = tmp_path_factory.mktemp("github")
    names = (BINARY, INSTALLER, "bazel-0.4.5-installer-linux-x86_64.sh", "bazel-7.7.1-linux-x86_64")
    for name, text in {**{each: f"{HASH}  {each}\n" for each in names}, "bazel-5.2.0-linux-x86_64": "<html>"}.items():
        folder = root / "bazelbuild/bazel/releases/download" / name.split("-")[1]
        folder.mkdir(parents=True)
        (folder / f"{name}.sha256").write_text(text)
    with serving(root) as url:
        yield url


@pytest.fixture
def planned(plan, provisioned, github):
    return lambda **variables: plan(provisioned, **{"github": github, **variables})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


def applied(facts, result):
    """Make the facts what they are after the plan's change to Bazel."""
    change, managed = result["changes"]["bazel"], facts["managed"]
    managed["files"] |= {each["path"]: each["content"] for each in change["files"]}
    managed["links"] |= {each["path"]: each["target"] for each in change["links"]}
    if "binary" in change:
        managed["bazel_binaries"][change["binary"]["path"]] = {"sha256": change["binary"]["sha256"], "intact": True}
    if "record" in change:
        managed["stacks"] = json.loads(change["record"]["content"])["stacks"]
    facts["bazel"]["version"] = result["stack"]["bazel"]


def chosen(result):
    return result["stack"]["bazel"], result["sources"]["bazel"]


def refusal(result):
    return next(each for each in result["findings"] if each["severity"] == "refuse")


@pytest.mark.parametrize(("pin", "name"), [("5.3.0", BINARY), ("0.10", INSTALLER)])
def test_release_that_conda_forge_lacks_comes_from_upstream(pin, name, planned, github):
    result = planned(bazel=pin)
    version, change = result["stack"]["bazel"], result["changes"]["bazel"]
    assert change["binary"]["url"] == f"{github}/bazelbuild/bazel/releases/download/{version}/{name}"
    assert change["binary"]["sha256"] == HASH
    launcher = f"/opt/gpuready/bazel-{version}-upstream/launcher"
    assert change["links"] == [{"path": path, "target": launcher} for path in (COMMAND, f"{COMMAND}-{version}")]
    assert not change["absent"]


def test_conda_forge_comes_first_unless_upstream_is_named(planned):
    assert chosen(planned(bazel="6.5.0")) == ("6.5.0", "conda-forge")
    assert chosen(planned(bazel="7.7.1", bazel_source="upstream")) == ("7.7.1", "upstream")


def test_catalogs_hash_needs_no_look_up(planned):
    assert planned(bazel="0.15.2")["changes"]["bazel"]["binary"]["sha256"].startswith("3e18f78e194acc5d")


def test_oldest_releases_get_a_jdk(planned):
    change = planned(bazel="0.4.5")["changes"]["bazel"]
    assert [(each["name"], each["version"]) for each in change["conda"][0]["packages"]] == [("openjdk", "8.0.412")]
    assert "JAVA_HOME=/opt/gpuready/jdk-8\n" in change["files"][0]["content"]


@pytest.mark.parametrize(("pin", "words"), [("5.9.9", "has no bazel-5.9.9-linux"), ("5.2.0", "is not a hash")])
def test_release_without_a_hash_stops_the_plan(pin, words, planned):
    with pytest.raises(SourceError, match=words):
        planned(bazel=pin)


def test_error_has_no_password(planned):
    with pytest.raises(SourceError, match="Cannot download") as caught:
        planned(bazel="5.3.0", github="nothing://me:secret@mirror")
    assert "secret" not in str(caught.value)


def test_installed_release_asks_no_source_and_is_repaired(planned, provisioned, github):
    applied(provisioned, planned(bazel="5.3.0"))
    offline = {"github": f"{github}/gone", "conda_channel": f"{github}/gone"}
    assert planned(bazel="5.3.0", **offline)["changes"] == planned(**offline)["changes"] == {}
    provisioned["managed"]["bazel_binaries"]["/opt/gpuready/bazel-5.3.0-upstream"]["intact"] = False
    assert planned()["changes"]["bazel"]["why"] == ["repair Bazel 5.3.0"]


def test_one_release_from_two_sources_does_not_flip(planned, provisioned):
    applied(provisioned, planned(bazel="7.7.1", bazel_source="upstream"))
    assert planned()["changes"] == {}


def test_rollback_and_removal_cover_it(planned, provisioned):
    applied(provisioned, planned(bazel="5.3.0"))
    assert provisioned["managed"]["stacks"][-1]["to"]["bazel"]["source"] == "upstream"
    applied(provisioned, planned(bazel="0.10"))
    back = planned(bazel="5.3.0", bazel_source="upstream")["changes"]["bazel"]
    assert back["why"] == [f"point {COMMAND} at /opt/gpuready/bazel-5.3.0-upstream/launcher"]
    removed = planned(purpose="remove")["changes"]["remove"]["paths"]
    assert {f"{COMMAND}-{version}" for version in ("0.10.1", "5.3.0", "7.7.1")} <= set(removed)


def test_earlier_bazel_gets_its_name_back(planned, provisioned):
    applied(provisioned, planned(bazel="5.3.0"))
    del provisioned["managed"]["links"][f"{COMMAND}-7.7.1"]
    assert planned()["changes"]["bazel"]["why"] == [f"point {COMMAND}-7.7.1 at /opt/gpuready/bazel-7.7.1/launcher"]


def test_someone_elses_program_keeps_its_name(planned, provisioned):
    provisioned["managed"]["links"][f"{COMMAND}-5.3.0"] = ""
    assert [each["path"] for each in planned(bazel="5.3.0")["changes"]["bazel"]["links"]] == [COMMAND]


@pytest.mark.parametrize("name", [BINARY, f"{BINARY} (1)", f"{BINARY}.1", "bazel-5.3.0-installer-linux-x86_64.sh"])
def test_local_file_is_taken_before_a_download(name, planned, folder):
    (folder / name).write_bytes(release())
    result = planned(bazel="5", files=str(folder))
    change = result["changes"]["bazel"]
    assert chosen(result) == ("5.3.0", "local")
    assert change["uploads"] == [{"source": str(folder / name), "path": change["binary"]["file"]}]


def test_missing_file_is_named(planned, folder):
    (folder / "bazel-0.15.2-linux-arm64").write_bytes(release())
    finding = refusal(planned(bazel="0.15.2", bazel_source="local", files=str(folder)))
    assert "lacks bazel-0.15.2-linux-x86_64 (it has bazel-0.15.2-linux-arm64, which is for" in finding["message"]
    assert "bazelbuild/bazel/releases" in finding["remedy"]


def test_file_that_is_cut_short_is_refused(planned, folder):
    (folder / BINARY).write_bytes(release()[:-30])
    with pytest.raises(InputError, match="cut short"):
        planned(bazel="5.3.0", files=str(folder))


@pytest.fixture
def locked(planned, tmp_path):
    def lock(**variables):
        (tmp_path / "lock").write_text(lockfile.render([planned(purpose="lock", **variables)["entry"]]))
        return lockfile.read(tmp_path / "lock")

    return lock


def test_lock_holds_the_hash(locked, planned, provisioned, github):
    entries = locked(bazel="5.3.0")
    result = planned(bazel="5.3.0", entries=entries, github=f"{github}/gone")
    assert result["changes"]["bazel"]["binary"]["sha256"] == HASH
    applied(provisioned, result)
    provisioned["managed"]["bazel_binaries"]["/opt/gpuready/bazel-5.3.0-upstream"]["sha256"] = "0" * 64
    assert planned(bazel="5.3.0", entries=entries)["changes"]["bazel"]["why"] == [
        "bring Bazel 5.3.0 to the locked file"
    ]


def test_lock_refuses_another_local_file(locked, planned, folder):
    wishes = {"bazel": "5.3.0", "files": str(folder)}
    (folder / BINARY).write_bytes(release())
    entries = locked(**wishes)
    (folder / BINARY).write_bytes(release("another program"))
    with pytest.raises(SourceError, match="not the locked file"):
        planned(entries=entries, **wishes)
    (folder / BINARY).unlink()
    assert BINARY in refusal(planned(entries=entries, **wishes))["message"]


@pytest.mark.parametrize(("name", "content"), [(BINARY, release()), (INSTALLER, b"a program")], ids=["bare", "packed"])
def test_probe_reads_what_is_installed(name, content, tmp_path):
    home = "/opt/gpuready/bazel-1.0.0-upstream"
    program = tmp_path / home[1:] / "bazel"
    (tmp_path / name).write_bytes(release())
    bazel_binaries.install(str(tmp_path / name), HASH, str(program.parent))
    assert program.read_bytes() == content
    assert gather(str(tmp_path))["managed"]["bazel_binaries"] == {home: {"sha256": HASH, "intact": True}}
    for damage in (lambda: program.chmod(0o644), lambda: program.write_bytes(b""), program.unlink):
        program.chmod(0o755)
        damage()
        assert not gather(str(tmp_path))["managed"]["bazel_binaries"][home]["intact"]


def from_source(version):
    return [{"name": "tensorflow", "version": version, "from": "source"}]


@pytest.mark.parametrize(
    ("version", "bazel"),
    [("1.8.0", ("0.10.1", "upstream")), ("2.12.1", ("5.3.0", "upstream")), ("2.18.1", ("6.5.0", "conda-forge"))],
)
def test_source_build_gets_its_own_bazel_though_the_node_has_another(version, bazel, solved):
    assert solved(from_source(version)) == bazel


def test_pin_overrules_the_builds_own_bazel(solved):
    assert solved(from_source("2.18.1"), bazel="7") == ("7.7.1", "conda-forge")


def test_builds_own_bazel_once_there_asks_no_source(solved, planned, provisioned, github):
    applied(provisioned, planned(bazel="5.3.0"))
    assert solved(from_source("2.12.1"), conda_channel=f"{github}/gone") == ("5.3.0", "upstream")


@pytest.fixture
def solved(provisioned, sources):
    """The choice alone, since a plan would go on to ask for the framework's source."""

    def choose(frameworks, **variables):
        given = {**sources, "frameworks": frameworks, **variables}
        wanted = settings.read({f"gpuready_{name}": value for name, value in given.items()}, ())
        choice = Choice(Supply(provisioned, wanted, Memo(), None), list(ROLES), "provision", Notes())
        bazel = choice.make(None).stack["bazel"]
        return bazel.version, bazel.origin

    return choose
