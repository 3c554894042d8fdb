"""conda-forge's Bazel is real. Its makers' releases are stand-ins on loopback, which only say their names."""

import base64
import functools
import hashlib
import http.server
import io
import json
import shutil
import threading
import zipfile

import pytest

INSTALLER, BINARY, FORGED = "0.10.1-installer-linux-x86_64.sh", "5.3.0-linux-x86_64", "0.15.2-linux-x86_64"
HOME = "/opt/gpuready/bazel-0.10.1-upstream"


def release(name):
    """Both kinds end in a zip archive. An installer's own script is not what is run."""
    program, packed = f'#!/bin/sh\nexec echo {name.partition("-")[0]} "$@"\n', io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("bazel-real"), program)
    return ("#!/bin/sh\nexit 1\n" if name.endswith(".sh") else program).encode() + packed.getvalue()


@pytest.fixture(scope="module")
def github(node, tmp_path_factory):
    """At one address for the controller, which reads the hashes, and for the node."""
    root = tmp_path_factory.mktemp("github")
    for name in (INSTALLER, FORGED):
        file = root / "bazelbuild/bazel/releases/download" / name.partition("-")[0] / f"bazel-{name}"
        file.parent.mkdir(parents=True)
        file.write_bytes(release(name))
        file.with_name(f"{file.name}.sha256").write_text(f"{hashlib.sha256(release(name)).hexdigest()}  {file.name}\n")
    with open(shutil.make_archive(tmp_path_factory.mktemp("packed") / "github", "gztar", root), "rb") as packed:
        node.sudo(
            f"mkdir -p /srv/github; echo {base64.b64encode(packed.read()).decode()} | base64 -d | tar -xzC /srv/github"
        )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        node.sudo(f"systemd-run -u github python3 -m http.server -b 127.0.0.1 -d /srv/github {server.server_port}")
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
    node.sudo("systemctl stop github; rm -r /srv/github")


@pytest.fixture(scope="module")
def apply(playbook, github):
    """Run the role alone. The scenarios after this one find the Bazel that was there before."""

    def run(**variables):
        extra = {f"gpuready_{name}": value for name, value in {"github": github, **variables}.items()}
        return playbook("-e", json.dumps(extra), name="molecule/shared/role.yml")

    yield run
    assert run(bazel="7", bazel_source="conda-forge").status == 0


def test_user_builds_with_an_argument_that_has_spaces(node):
    rule = 'genrule(name = "x", outs = ["out"], cmd = "echo $(words) > $@")'
    build = "bazel build --noenable_bzlmod '--define=words=two words' //:x; cat bazel-bin/out; bazel shutdown"
    assert node.run(f"cd $(mktemp -d); touch WORKSPACE; echo '{rule}' > BUILD; {build}") == "two words"


def test_version_flag_works(node):
    assert node.run("bazel --version").startswith("bazel 7.")


def test_release_from_upstream_lies_beside_conda_forges(apply, node):
    assert apply(bazel="0.10").status == 0
    assert node.run("bazel 'a  b'; bazel-0.10.1").splitlines() == ["0.10.1 a  b", "0.10.1"]
    assert node.run("/usr/local/bin/bazel-7.* --version").startswith("bazel 7.")


def test_damage_is_repaired(apply, node):
    node.sudo(f"truncate -s 10 {HOME}/bazel; rm /usr/local/bin/bazel-0.10.1")
    assert apply().status == 0
    assert node.run("bazel-0.10.1") == "0.10.1"


def test_mirror_cannot_forge_a_release_that_the_catalog_has_the_hash_of(apply, node):
    run = apply(bazel="0.15.2")
    assert run.status != 0
    assert f"bazel-{FORGED} does not have the SHA-256" in run.output
    assert node.run("bazel") == "0.10.1"


def test_local_file_is_installed_and_then_not_needed(apply, node, tmp_path):
    (tmp_path / f"bazel-{BINARY}").write_bytes(release(BINARY))
    assert apply(bazel_source="local", files=str(tmp_path)).status == 0
    assert node.run("bazel; ls /var/cache/gpuready/files") == "5.3.0"
    assert apply(bazel_source="local").changed(node.name) == 0
