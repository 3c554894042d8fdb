"""Stand-ins for the frameworks' repositories, and a way to build from them on the lab."""

import io
import json
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

TREES = Path(__file__).parent / "trees"
NODES = ("p4", "l4")
GIT = ("git", "-c", "user.name=lab", "-c", "user.email=lab@example.com", "-c", "commit.gpgsign=false")
collect_ignore = ["trees"]


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of CI")


def copy_tree(tree, folder, files):
    shutil.copytree(TREES / tree, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    for path, text in (files or {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


class Mirror:
    """It lies at the same path here and on the nodes."""

    def __init__(self, folder, nodes):
        self.folder, self.nodes, self.url = folder, nodes, folder.as_uri()

    def publish(self, repository, tree, tag=None, files=None, submodules=None):
        """Commit a tree to the branch master, and return the commit. Its submodules name GitHub itself."""
        path = self.folder / repository
        with tempfile.TemporaryDirectory() as work:

            def git(*arguments):
                command = [*GIT, f"--git-dir={path}", f"--work-tree={work}", *arguments]
                return subprocess.run(command, cwd=work, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

            if not path.exists():
                subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "master", path], check=True)
                path.with_name(f"{path.name}.git").symlink_to(path.name)
            copy_tree(tree, Path(work), files)
            for place, other in (submodules or {}).items():
                git("config", "-f", ".gitmodules", f"submodule.{place}.path", place)
                git("config", "-f", ".gitmodules", f"submodule.{place}.url", f"https://github.com/{other}.git")
            git("add", "--all", "--force")
            for place, other in (submodules or {}).items():
                head = git("ls-remote", str(self.folder / other), "HEAD").split()[0]
                git("update-index", "--add", "--cacheinfo", f"160000,{head},{place}")
            git("commit", "--allow-empty", "-m", "A stand-in")
            if tag:
                git("tag", "--force", "--annotate", "--no-sign", "-m", tag, tag)
            commit = git("rev-parse", "HEAD")
        self._send()
        return commit

    def _send(self):
        packed, folder = io.BytesIO(), shlex.quote(str(self.folder))
        with tarfile.open(fileobj=packed, mode="w") as archive:
            archive.add(self.folder, ".")
        script = f"umask 022; rm -rf {folder}; mkdir -p {folder}; tar -xoC {folder}; chmod -R a+rX {folder}"
        for node in self.nodes:
            backend = node.host.backend
            login = ["ssh", "-F", backend.ssh_config, "-p", backend.host.port, f"lab@{backend.host.name}"]
            subprocess.run([*login, shlex.join(["sudo", "sh", "-ec", script])], input=packed.getvalue(), check=True)


@pytest.fixture(scope="session")
def github(lab, tmp_path_factory):
    return Mirror(tmp_path_factory.mktemp("github"), [lab[name] for name in NODES if name in lab])


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    def pack(tree, files=None):
        folder = tmp_path_factory.mktemp("archive")
        copy_tree(tree, folder / "source", files)
        return shutil.make_archive(folder / "source", "gztar", folder, "source")

    return pack


@pytest.fixture(scope="session")
def build_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def options(lab, github, build_cache, tmp_path_factory):
    """Those of ansible-playbook, and of gpuready, that ask for a framework. The variables lack `gpuready_`."""

    def make(nodes, framework, builders=("p4",), **variables):
        nodes = [nodes] if isinstance(nodes, str) else nodes
        state = Path(lab[nodes[0]].host.backend.ssh_config).parent
        group = tmp_path_factory.mktemp("inventory") / "builders.json"
        group.write_text(json.dumps({"gpuready_builders": {"hosts": {name: {} for name in builders if name in lab}}}))
        defaults = {
            "frameworks": [framework],
            "github": github.url,
            "build_cache": str(build_cache),
            "lock": "none",
            # The stand-ins are small, and cannot do what verification asks of the real frameworks.
            "waive": ["build-disk", "build-memory"],
            "verify": "never",
        }
        extra = json.dumps({f"gpuready_{name}": value for name, value in (defaults | variables).items()})
        return ["-i", str(state / "inventory.json"), "-i", str(group), "-l", ",".join(nodes), "-e", extra]

    return make


@pytest.fixture(scope="session")
def apply(gpuready, options):
    def run(nodes, framework, command="apply", **variables):
        return gpuready(*command.split(), *options(nodes, framework, **variables))

    return run


@pytest.fixture(scope="session")
def capabilities():
    """Those that a library has machine code for. Its path may have wildcards."""

    def of(node, path):
        listing = node.run(f"cuobjdump --list-elf {path}")
        return {f"{major}.{minor}" for major, minor in re.findall(r"sm_(\d+)(\d)", listing)}

    return of
