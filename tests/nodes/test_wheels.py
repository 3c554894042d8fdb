"""Frameworks from wheels, planned against an index on loopback."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile

import pytest
from support import Tree, serving

from ansible_collections.gpuready.stack.plugins.module_utils import environments
from ansible_collections.gpuready.stack.plugins.module_utils.probe.machine import Machine
from ansible_collections.gpuready.stack.plugins.plugin_utils.errors import InputError, SourceError
from ansible_collections.gpuready.stack.plugins.plugin_utils.request import Host
from ansible_collections.gpuready.stack.plugins.plugin_utils.sources.wheels import as_requirements, resolve

TORCH = "/opt/gpuready/envs/torch-2.7.1-cu126-py3.12"
NOWHERE = "http://127.0.0.1:9"
ANY, WIDE = "py2.py3-none-any.whl", "cp27-cp27mu-manylinux1_x86_64.whl"
PLAIN = (
    "setuptools",
    "wheel",
    "pip",
    "ipykernel",
    "futures",
    "singledispatch",
    "backports_abc",
    "protobuf",
    "h5py",
    "rich",
)
# Each file, with what it requires.
FILES = {
    **{f"{name}-1.0-{ANY}": [] for name in PLAIN},
    f"tensorflow_gpu-1.15.0-{WIDE}": ["numpy", "gast==0.2.2", "enum34; python_version<'3.4'", "absent; os_name=='nt'"],
    f"tensorflow-2.22.1-{ANY}": ["nvidia-cudnn-cu12; extra=='and-cuda'"],
    f"jax-0.12.1-{ANY}": ["nvidia-cudnn-cu12; extra=='cuda12'"],
    f"mxnet_cu92-1.5.1-{ANY}": ["numpy"],
    **{f"{name}-{ANY}": [] for name in ("nvidia_cudnn_cu12-9.10.2.21", "nvidia_cudnn_cu12-9.17.0.29", "enum34-1.1")},
    **{f"{name}-{ANY}": [] for name in ("keras-2.3.1", "keras-3.16.0", "torch-2.7.1", "rich-2.0", "numpy-1.16.6")},
    f"numpy-1.24.0-{ANY}": [],
    "numpy-1.16.7.tar.gz": [],
    "numpy-1.16.8-cp27-cp27m-manylinux1_x86_64.whl": [],
    "gast-0.2.2.tar.gz": ["functools32"],
    "functools32-3.2.3-2.tar.gz": [],
    f"picky-1.0-{ANY}": ["rich<2"],
    f"picky-2.0-{ANY}": ["rich>=2"],
}


def content(file, requires):
    name, version = file.removesuffix(".tar.gz").split("-")[:2]
    metadata, packed = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", io.BytesIO()
    if file.endswith(".whl"):
        with zipfile.ZipFile(packed, "w") as wheel:
            needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
            wheel.writestr(f"{name}-{version}.dist-info/METADATA", metadata + needs)
        return packed.getvalue()
    members = {
        "PKG-INFO": metadata,
        "setup.py": "raise SystemExit",
        f"{name}.egg-info/requires.txt": "\n".join(requires),
    }
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(f"{name}-{version}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    for file, requires in FILES.items():
        project = environments.canonical(file.partition("-")[0])
        Tree(folder).write(f"{project}/{file}", content(file, requires))
    return folder


@pytest.fixture(scope="module")
def index(folder):
    """Its pages are the server's own lists of files, so they have no hashes."""
    with serving(folder) as url:
        yield url


@pytest.fixture
def wish(plan, provisioned, index):
    return lambda *frameworks, **more: plan(provisioned, frameworks=list(frameworks), **{"pypi_index": index, **more})


def for_python_2(index, *requirements, preferred=()):
    return resolve(requirements, "2.7", Host(glibc="2.36"), {"UV_DEFAULT_INDEX": index}, preferred)


def pins(change):
    return environments.pins(change["wheels"][0]["requirements"])


def links(change):
    return {each["path"]: each["target"] for each in change["links"]}


def written(change, name):
    return next(each["content"] for each in change["files"] if each["path"].endswith(name))


def test_python_2_gets_its_own_wheels_and_source_archives_where_there_are_none(index, folder):
    found = for_python_2(index, "tensorflow-gpu==1.15.0", "numpy<1.19")
    assert set(found) == {
        *("tensorflow-gpu==1.15.0", "numpy==1.16.6", "enum34==1.1", "gast==0.2.2", "functools32==3.2.3.post2"),
        *("setuptools==1.0", "wheel==1.0", "pip==1.0"),
    }
    assert found["gast==0.2.2"] == [hashlib.sha256((folder / "gast/gast-0.2.2.tar.gz").read_bytes()).hexdigest()]


def test_old_python_gets_extras_and_releases_that_go_together(index):
    assert "nvidia-cudnn-cu12==9.17.0.29" in for_python_2(index, "jax[cuda12]")
    assert {"picky==1.0", "rich==1.0"} <= for_python_2(index, "picky", "rich!=2.0").keys()


@pytest.mark.parametrize("python", ["2.7", "3.12"])
def test_earlier_pins_stay_where_they_fit(index, python):
    earlier = ["rich==1.0", "numpy==1.16.6", "picky==1.0"]
    found = resolve(["rich", "numpy>1.17"], python, Host(), {"UV_DEFAULT_INDEX": index}, earlier)
    assert {pin for pin in found if pin.startswith(("rich", "numpy", "picky"))} == {"rich==1.0", "numpy==1.24.0"}


def test_conflict_on_an_old_python_names_both_sides(index):
    with pytest.raises(SourceError, match=r"Python 2.7.* rich<2 \(for picky 1.0\) and rich==2.0"):
        for_python_2(index, "picky==1.0", "rich==2.0")


def test_index_that_is_down_is_named_without_its_password():
    with pytest.raises(SourceError, match="cannot be read") as raised:
        for_python_2(NOWHERE.replace("//", "//me:secret@"), "numpy")
    assert "secret" not in str(raised.value)


def test_old_tensorflow_gets_its_cuda_beside_the_toolkit(wish):
    result = wish({"name": "tensorflow==1.15", "python": "2.7"})
    assert (result["stack"]["cuda"], result["todo"]) == ("12.2", ["tensorflow", "verify"])
    prefixes = {
        job["path"]: {each["name"] for each in job["packages"]} for job in result["changes"]["tensorflow"]["conda"]
    }
    assert prefixes == {
        "/opt/gpuready/python-2.7": {"python", "virtualenv"},
        "/opt/gpuready/runtime-tensorflow-10.0": {"cudatoolkit", "cudnn"},
    }


def test_startup_loads_the_cuda_libraries_with_the_framework_alone(wish, tmp_path):
    change = wish({"name": "mxnet==1.5.1+cu92", "python": "3.6"})["changes"]["mxnet"]
    tree = Tree(tmp_path)
    tree.write("startup.py", written(change, "startup.py").replace("/opt/gpuready", str(tmp_path)))
    tree.write("mxnet.py")
    tree.write("runtime-mxnet-9.2/lib/libcudart.so.9.2")
    script = """if True:
        import ctypes, startup
        ctypes.CDLL = print
        import json
        print("before")
        import mxnet
    """
    shown = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert shown.stdout.split() == ["before", f"{tmp_path}/runtime-mxnet-9.2/lib/libcudart.so.9.2"]
    assert "graphviz" in change["packages"]["install"]


@pytest.mark.parametrize("name", ["tensorflow", "jax"])
def test_cudnn_from_pip_is_one_that_the_gpu_can_use(wish, name):
    result = wish(name)
    assert pins(result["changes"][name])["nvidia-cudnn-cu12"] == "9.10.2.21"
    assert "gpu-wheel-cudnn" not in {each["rule"] for each in result["findings"]}


def test_kernel_starts_through_the_launcher(wish):
    change = wish("jax")["changes"]["jax"]
    path = links(change)["/opt/gpuready/envs/jax"]
    assert links(change)["/usr/local/share/jupyter/kernels/gpuready-jax"] == f"{path}/kernel"
    assert json.loads(written(change, "kernel/kernel.json"))["argv"][0] == f"{path}/launcher"
    assert {"/usr/local/share/jupyter/kernels", f"{path}/kernel"} <= set(change["directories"])


@pytest.mark.parametrize(
    ("frameworks", "backend", "version"),
    [
        (["keras"], "tensorflow", "3.16.0"),
        (["keras", "jax"], "jax", "3.16.0"),
        (["keras", {"name": "tensorflow==1.15", "python": "2.7"}], "tensorflow", "2.3.1"),
    ],
)
def test_keras_goes_into_its_backends_environment(wish, frameworks, backend, version):
    change = wish(*frameworks)["changes"][backend]
    assert pins(change)["keras"] == version
    assert links(change)["/usr/local/bin/keras-python"] == links(change)[f"/usr/local/bin/{backend}-python"]
    assert f"'KERAS_BACKEND': '{backend}'" in written(change, "startup.py")


def test_keras_that_is_no_longer_asked_for_goes_with_its_links(wish, provisioned):
    provisioned["managed"]["environments"][TORCH]["added"] = ["keras==3.16.0"]
    provisioned["managed"]["links"]["/usr/local/bin/keras-python"] = f"{TORCH}/launcher"
    change = wish("torch")["changes"]["pytorch"]
    assert "keras" not in pins(change)
    assert change["absent"] == ["/usr/local/bin/keras-python"]


def test_packages_are_a_change_when_they_come_and_when_they_go(wish, provisioned):
    with_rich = {"name": "torch", "packages": ["rich<2"]}
    job = wish(with_rich)["changes"]["pytorch"]["wheels"][0]
    assert environments.pins(job["requirements"])["rich"] == "1.0"
    provisioned["managed"]["environments"][TORCH]["added"] = environments.added(job["requirements"])
    assert wish(with_rich, pypi_index=NOWHERE)["changes"] == {}
    assert "rich" not in pins(wish("torch")["changes"]["pytorch"])


def test_package_that_was_moved_beyond_its_bounds_is_brought_back(wish, provisioned):
    provisioned["managed"]["environments"][TORCH]["installed"]["torch"] = "2.8.0"
    assert wish("torch")["changes"]["pytorch"]["why"][0] == "bring torch 2.7.1+cu126 back to torch==2.7.1"


def test_lock_must_have_the_packages_and_locking_again_adds_them(wish):
    with_rich = {"name": "torch", "packages": ["rich"]}
    entries = [wish("torch", purpose="lock")["entry"]]
    with pytest.raises(InputError, match=r"rich is asked for with torch\. Run `gpuready lock`"):
        wish(with_rich, entries=entries)
    entries = [wish(with_rich, purpose="lock", entries=entries)["entry"]]
    assert pins(wish(with_rich, entries=entries)["changes"]["pytorch"])["rich"] == "2.0"


def test_lock_without_a_kernel_installs_none(wish):
    entry = wish("jax", purpose="lock")["entry"]
    del entry["packages"]["wheels"]["jax"]["ipykernel==1.0"]
    change = wish("jax", entries=[entry])["changes"]["jax"]
    assert "ipykernel" not in pins(change)
    assert set(links(change)) == {"/opt/gpuready/envs/jax", "/usr/local/bin/jax-python"}


def test_lock_holds_the_old_cuda(wish):
    locked = wish({"name": "mxnet==1.5.1+cu92", "python": "3.6"}, purpose="lock")["entry"]["packages"]
    assert list(locked["conda"]["runtime-mxnet"]) == ["linux-64/cudatoolkit-9.2.148-0.tar.bz2"]


def test_probe_reads_back_what_an_environment_was_made_from(tmp_path):
    built = "torch @ file:///opt/a-b/torch-2.4.1+git1-cp311-cp311-linux_x86_64.whl --hash=sha256:0\n"
    Tree(tmp_path).write("env/requirements.txt", as_requirements({"Six==1.0": ["0"]}, ["six<2"]) + built)
    state = environments.describe(Machine(str(tmp_path)), "/env")
    assert (state["required"], state["added"]) == ({"six": "1.0", "torch": "2.4.1+git1"}, ["six<2"])
    assert (state["damaged"], state["python"]) == (["six", "torch"], False)
