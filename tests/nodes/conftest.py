"""A lab node's real facts, and stand-ins on loopback for the sources, read by the real rattler and uv."""

import copy
import hashlib
import json
import re
import zipfile

import pytest
from support import CATALOG, DATA, serving

from ansible_collections.gpuready.stack.plugins.module_utils.probe.facts import gather
from ansible_collections.gpuready.stack.plugins.plugin_utils import planner, settings
from ansible_collections.gpuready.stack.plugins.plugin_utils.drivers.packaging import packagings, release_of
from ansible_collections.gpuready.stack.plugins.plugin_utils.memo import Memo
from ansible_collections.gpuready.stack.plugins.plugin_utils.node import Node
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.supply import Supply
from ansible_collections.gpuready.stack.plugins.plugin_utils.versions import major

PROVISIONED = json.loads((DATA / "provisioned-p4.json").read_text())
# By system and origin, the versions of the driver's packages.
OFFERS = {
    ("debian12", "distro"): ["535.309.01-0+deb12u1", "535.261.03-1", "470.256.02-1~deb12u1"],
    ("debian12", "nvidia"): ["590.48.01-1", "580.95.05-1", "570.133.20-1"],
    ("ubuntu24.04", "distro"): ["580.95.05-0ubuntu0.24.04.1"],
    ("ubuntu24.04", "nvidia"): ["580.95.05-0ubuntu1", "570.133.20-0ubuntu1"],
    ("rhel9", "nvidia"): ["3:580.95.05-1.el9", "3:570.133.20-1.el9"],
}
OTHER_PACKAGES = re.compile(r"linux-(?!.*6\.1\.0-1-)|nvidia-persistenced|nvidia-container|datacenter|nvlsm|infiniband")


def conda_packages():
    yield from (("micromamba", "2.3.0", []), ("openjdk", "21.0.1", []), ("uv", "0.9.0", []), ("libstdcxx", "15.1", []))
    yield from (("python", version, []) for version in ("2.7.15", "3.6.15", "3.7.12", "3.11.9", "3.12.9"))
    yield from (("virtualenv", "16.7.5", []), ("cudatoolkit", "9.2.148", []), ("cudatoolkit", "10.0.130", []))
    yield "cudnn", "7.6.5.32", ["cudatoolkit 10.0.*"]
    yield from (("bazel", version, ["openjdk"]) for version in ("6.5.0", "7.7.1", "9.0.0"))
    yield "openjdk", "8.0.412", []
    for release in ("12.2.2", "12.9.1", "13.0.2"):
        series = release.rpartition(".")[0]
        yield "cuda-version", series, []
        for name in ("cuda-compiler", "cuda-libraries-dev", "cuda-command-line-tools", "cuda-nvml-dev"):
            yield name, release, [f"cuda-version {series}.*"]
    yield "cudnn", "8.9.7.29", ["cuda-version >=12,<13"]
    for version in ("9.10.2.21", "9.17.0.29"):
        yield "cudnn", version, ["cuda-version >=12,<13", f"libcudnn {version}"]
        yield "libcudnn", version, []
    yield "nccl", "2.26.5.1", ["cuda-version >=12,<13", "libstdcxx >=13"]
    yield "nccl", "2.30.7.1", ["cuda-version >=12,<13", "libstdcxx >=14"]


def write_channel(folder):
    records = {
        f"{name}-{version}-0.tar.bz2": {
            "name": name,
            "version": version,
            "build": "0",
            "build_number": 0,
            "depends": depends,
            "subdir": "linux-64",
            "sha256": hashlib.sha256(f"{name}{version}".encode()).hexdigest(),
        }
        for name, version, depends in conda_packages()
    }
    for subdir, packages in (("linux-64", records), ("noarch", {})):
        (folder / subdir).mkdir(parents=True)
        (folder / subdir / "repodata.json").write_text(json.dumps({"info": {"subdir": subdir}, "packages": packages}))
    for file, record in records.items():
        (folder / "linux-64" / file).write_text(record["name"] + record["version"])


def write_project(index, name, versions):
    (index / name).mkdir(parents=True)
    links = []
    for version in versions:
        wheel = index / name / f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(
                f"{name}-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            )
        links.append(f'<a href="{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>')
    (index / name / "index.html").write_text("\n".join(links))


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    write_channel(folder / "conda")
    write_project(folder / "simple", "torch", ["2.6.0", "2.7.1", "2.10.0"])
    write_project(folder / "simple", "numpy", ["2.2.0"])
    write_project(folder / "simple", "ipykernel", ["6.29.5"])
    write_project(folder / "whl/cu126", "torch", ["2.8.0+cu126"])
    with serving(folder) as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RATTLER_CACHE_DIR", str(folder / "cache"))
        patch.setenv("UV_CACHE_DIR", str(folder / "cache"))
        yield {"conda_channel": f"{url}/conda", "pypi_index": f"{url}/simple", "pytorch_index": f"{url}/whl"}


def package_manager(system, questions):
    def ask(names, sources):
        questions.append(sources)
        offers, from_nvidia = {}, []
        for origin in ("nvidia", "distro") if sources["nvidia"] else ("distro",):
            for version in OFFERS.get((system, origin), ()):
                for each in packagings(CATALOG, system, [major(release_of(version))]):
                    # Debian's security team has updated the driver, but not its open module.
                    is_lagging = each.kernel_module == "open" and version == "535.309.01-0+deb12u1"
                    for name in each.names("packages", "desktop", "fabric") * (
                        each.origin == origin and not is_lagging
                    ):
                        offers.setdefault(name, {})[version] = "0" * 64
                        from_nvidia += [f"{name}={version}"] * (origin == "nvidia")
        found = {
            name: offers.get(name, {"1": "0" * 64}) for name in names if name in offers or OTHER_PACKAGES.match(name)
        }
        return {"offers": found, "from_nvidia": from_nvidia, "problems": ""}

    return ask


@pytest.fixture
def plan(sources):
    """`questions` gathers the sources that the node's package manager is asked about."""

    def make(facts, roles=(), purpose="provision", entries=None, **variables):
        chosen = settings.read({f"gpuready_{name}": value for name, value in {**sources, **variables}.items()}, roles)
        ask = package_manager(Node(CATALOG, facts).host.system, make.questions)
        return planner.plan(Supply(facts, chosen, Memo(), ask), entries, roles, purpose)

    make.questions = []
    return make


@pytest.fixture
def provisioned():
    """What the probe read on the lab's P4 node after `make demo`."""
    return copy.deepcopy(PROVISIONED)


@pytest.fixture
def bare(provisioned, tmp_path):
    """The same node before, as a real machine that runs the kernel of its next boot."""
    facts = {**gather(str(tmp_path)), "gpus": provisioned["gpus"], "kernel": provisioned["kernel"]}
    facts["system"] = {**provisioned["system"], "own_kernel": True}
    release = facts["kernel"]["running"] = facts["kernel"]["next_boot"]
    facts["kernel"]["installed"][release] = {"headers": False, "module": None}
    facts["packages"] = {
        name: state for name, state in provisioned["packages"].items() if name.startswith(("apt", "linux-image"))
    }
    facts["nouveau"]["initramfs"] = {**provisioned["nouveau"]["initramfs"], "has_blacklist": False}
    return copy.deepcopy(facts)


@pytest.fixture
def running():
    """The provisioned node as a real machine whose driver works."""
    facts = copy.deepcopy(PROVISIONED)
    facts["system"]["own_kernel"] = facts["driver"]["uvm_loaded"] = True
    facts["driver"]["services"]["nvidia-persistenced.service"]["running"] = True
    facts["kernel"]["running"] = facts["kernel"]["next_boot"]
    facts["driver"]["loaded"] = facts["driver"]["installed"]
    facts["gpus"][0].update(bound_to="nvidia", live={"name": "Tesla P4"})
    facts["nvidia_smi"].update(state="answered", error=None, driver=facts["driver"]["loaded"])
    return facts
