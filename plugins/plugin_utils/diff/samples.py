"""The CUDA samples that go with the toolkit, and the libraries that they need."""

from __future__ import annotations

from ...module_utils import layout
from ...module_utils.probe.samples import FETCHED
from ..builds import origin
from ..node import Node
from ..parts import ADOPTED, DISTRO, LOCAL, NVIDIA, RUNFILE, Part
from ..vendor import repositories
from ..versions import above, below
from .change import Change, Context, some

REPOSITORY = "NVIDIA/cuda-samples"
LAST_IN_TOOLKIT, FIRST_IN_DISTRO = "11.5", "11.8"
DISTRO_PACKAGE, DISTRO_TREE = "nvidia-cuda-samples", "/usr/share/doc/nvidia-cuda-toolkit/examples"
# As NVIDIA's installation guide lists them, less those that EL has only in EPEL.
LIBRARIES = {
    "apt": ("freeglut3-dev", "libglu1-mesa-dev", "libx11-dev", "libxi-dev", "libxmu-dev", "libfreeimage-dev"),
    "dnf": ("freeglut-devel", "mesa-libGLU-devel", "libX11-devel", "libXi-devel", "libXmu-devel"),
}
# Later systems provide the first by way of the second.
RENAMED = {"freeglut3-dev": "libglut-dev"}


def samples(context: Context) -> Change:
    change, node, cuda = Change(context), context.node, context.stack.get("cuda")
    if not context.supply.settings.samples:
        return change
    if not cuda or not (path := tree(node, cuda)):
        message = f"NVIDIA has the samples of {cuda} in its own installers alone" if cuda else "the samples need CUDA"
        context.notes.refuse("no-samples", "cuda", message, "Turn gpuready_samples off, or choose another toolkit.")
        return change
    wanted = [*LIBRARIES["apt" if node.facts["system"]["package_manager"] == "apt" else "dnf"]]
    wanted += [DISTRO_PACKAGE] * (path == DISTRO_TREE)
    if lacking := [name for name in wanted if not node.facts["packages"].keys() & {name, RENAMED.get(name)}]:
        change.why.append(f"install {some(lacking)}")
        components = repositories.components(node, DISTRO) if DISTRO_PACKAGE in lacking else []
        change.want_system_packages(dict.fromkeys(lacking, ""), components=components)
    if path.startswith(layout.HOME) and path not in node.facts["samples"]:
        _want_fetched(change, _tag(node, cuda), path)
    return change


def tree(node: Node, cuda: Part) -> str | None:
    """Where the node has, or is to have, the samples of a toolkit."""
    in_toolkit = f"{layout.toolkit(cuda.shown)}/samples"
    comes_with_them = cuda.origin in (NVIDIA, RUNFILE, LOCAL) and not above(cuda.shown, LAST_IN_TOOLKIT)
    if comes_with_them or (cuda.origin == ADOPTED and in_toolkit in node.facts["samples"]):
        return in_toolkit
    if cuda.origin == DISTRO and not below(cuda.shown, FIRST_IN_DISTRO):
        return DISTRO_TREE
    return f"{layout.HOME}/{FETCHED}{tag}" if (tag := _tag(node, cuda)) else None


def _tag(node: Node, cuda: Part) -> str:
    """Some releases have none of their own."""
    return next((row["tag"] for row in reversed(node.catalog.up_to("samples", cuda.shown))), "")


def _want_fetched(change: Change, tag: str, path: str) -> None:
    supply = change.context.supply
    change.why.append(f"install the CUDA samples {tag}")
    if change.context.offline:
        return
    github = supply.settings.github
    repository = origin.without_password(f"{github.rstrip('/')}/{REPOSITORY}")
    commit = supply.memo(("commit", repository, tag), lambda: origin.commit_of(repository, tag, github))
    change.want_system_packages({"git": "", "ca-certificates": ""})
    change.data["fetch"] = {"path": path, "repository": repository, "commit": commit}
