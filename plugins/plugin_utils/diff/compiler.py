"""The host compiler that nvcc gets. The system's finds the system's libraries, so it has the first claim."""

from __future__ import annotations

from ...module_utils import layout
from ...module_utils.pieces.record import RUNFILE
from .. import recipes
from ..builds.inputs import SYSTEM_COMPILERS, toolkit
from ..parts import CONDA, DISTRO, Cuda, Gcc, Glibc, Library
from ..request import Wish
from ..rules.toolkit import FIRST_CONDA_GCC, gcc_objection, header_objection
from ..vendor.installed import Installed, pieces
from ..versions import above, below
from .change import Change, Context

FOLDER = "host-compiler"
# The distribution keeps the real nvcc here, beside a gcc and a g++ that run a release which it accepts.
DISTRO_PROGRAMS = "/usr/lib/nvidia-cuda-toolkit/bin"
BUILD_TOOLS = {"g++": {"dnf": "gcc-c++", "yum": "gcc-c++"}, "make": {}, "cmake": {}}


def want_build_tools(change: Change) -> None:
    facts = change.context.node.facts
    tools, manager = (
        [name for name in BUILD_TOOLS if name not in facts["compilers"]],
        facts["system"]["package_manager"],
    )
    if tools and not manager:
        message = f"nvcc needs {', '.join(tools)}, and the node has neither apt nor dnf"
        change.context.notes.refuse("no-compiler", "cuda", message, "Install them.")
    elif tools:
        change.why.append(f"install {', '.join(tools)}")
        change.want_system_packages({BUILD_TOOLS[name].get(manager, name): "" for name in tools})


def conda_needs_its_own(context: Context, cuda: Cuda) -> bool:
    gcc = _given(context, Gcc)
    if not isinstance(gcc, Gcc) or not cuda.row or gcc_objection(cuda, gcc) or _fails_on_glibc(context, cuda):
        return True
    runtimes = [each.cxx_runtime for each in context.stack.values() if isinstance(each, Library)]
    if "nccl" not in context.stack:
        runtimes += [offer.cxx_runtime for offer in context.node.kept([Wish("cuda", cuda.shown)])]
    return any(below(gcc.version, runtime) for runtime in runtimes)


def want_for_runfile(change: Change, cuda: Cuda, present: Installed | None) -> dict[str, str]:
    """The links to a compiler that the toolkit accepts: none for the system's, the distribution's, or conda-forge's."""
    context = change.context
    obstacle, links = _obstacle(context, cuda), present.piece.compiler if present else {}
    if not obstacle or (present and not links and obstacle[0] in context.supply.settings.request.waivers):
        return {}
    accepted = _accepted(cuda)
    from_conda = recipes.compiler(accepted[0], context.node.host) if accepted else None
    is_from_conda = any(from_conda and target.startswith(from_conda.prefix) for target in links.values())
    if present and links and present.has_compiler and not is_from_conda:
        return links
    if not is_from_conda and (version := _from_distribution(context, cuda, accepted)):
        change.why.append(f"install g++-{version}")
        change.want_system_packages({f"g++-{version}": ""})
        return {f"{FOLDER}/{name}": f"/usr/bin/{name}-{version}" for name in ("gcc", "g++")}
    if not from_conda or below(accepted[0], FIRST_CONDA_GCC):
        refuse_unless_accepted(context, cuda)
        return {}
    change.want_packages(f"GCC {accepted[0]} for nvcc", from_conda, from_conda.specs)
    start = f"{from_conda.prefix}/bin/{context.node.host.arch}-conda-linux-gnu"
    return {f"{FOLDER}/{name}": f"{start}-{name}" for name in ("gcc", "g++")}


def want_for_build(change: Change) -> tuple[str, str]:
    """The C and C++ compilers of a source build, which are those that the toolkit's nvcc gets."""
    context, cuda = change.context, change.context.stack.get("cuda")
    if not isinstance(cuda, Cuda):
        return SYSTEM_COMPILERS
    if cuda.origin == CONDA:
        own = f"{layout.prefix('cuda', cuda.shown)}/bin"
        return (f"{own}/gcc", f"{own}/g++") if conda_needs_its_own(context, cuda) else SYSTEM_COMPILERS
    is_debians = cuda.origin == DISTRO or toolkit(context.supply, context.stack) == "/usr"
    if is_debians and context.node.facts["system"]["package_manager"] == "apt":
        return f"{DISTRO_PROGRAMS}/gcc", f"{DISTRO_PROGRAMS}/g++"
    present = next((each for each in pieces(context.node, "cuda", cuda.shown) if each.piece.form == RUNFILE), None)
    links = want_for_runfile(change, cuda, present)
    return (links[f"{FOLDER}/gcc"], links[f"{FOLDER}/g++"]) if links else SYSTEM_COMPILERS


def system_version(context: Context) -> str:
    gcc = _given(context, Gcc)
    return gcc.version if isinstance(gcc, Gcc) else ""


def refuse_unless_accepted(context: Context, cuda: Cuda) -> None:
    if obstacle := _obstacle(context, cuda):
        rule, message = obstacle
        remedy = f"Use a later CUDA or another source. Or waive {rule}, and give nvcc a compiler of yours with -ccbin."
        context.notes.refuse(rule, "cuda", f"{message}, and gpuready has no other compiler for it here", remedy)


def _obstacle(context: Context, cuda: Cuda) -> tuple[str, str] | None:
    """The rule that keeps nvcc from compiling with the system's compiler, and why."""
    gcc, glibc = _given(context, Gcc), _given(context, Glibc)
    if isinstance(gcc, Gcc) and cuda.row and not below(gcc.version, cuda.row["min_gcc"]) and gcc_objection(cuda, gcc):
        return "cuda-gcc", f"nvcc of {cuda} cannot use the node's {gcc}"
    if _fails_on_glibc(context, cuda):
        return "cuda-glibc", f"nvcc of {cuda} cannot compile the headers of the node's {glibc}"
    return None


def _accepted(cuda: Cuda) -> list[str]:
    """GCC's releases as packages name them, the newest first."""
    newest = cuda.row["max_gcc"] if cuda.row else ""
    releases = [*map(str, range(int(newest or 0), 4, -1)), "4.9", "4.8"] if newest else []
    return [each for each in releases if not above(each, newest) and not gcc_objection(cuda, Gcc(version=each))]


def _from_distribution(context: Context, cuda: Cuda, accepted: list[str]) -> str | None:
    """Enterprise Linux has none older than its default, and any of the system's uses the system's headers."""
    if context.offline or context.node.facts["system"]["package_manager"] != "apt" or _fails_on_glibc(context, cuda):
        return None
    offered = context.supply.packages([f"g++-{each}" for each in accepted])
    return next((each for each in accepted if offered.get(f"g++-{each}")), None)


def _fails_on_glibc(context: Context, cuda: Cuda) -> bool:
    glibc = _given(context, Glibc)
    return isinstance(glibc, Glibc) and bool(header_objection(cuda, glibc))


def _given(context: Context, kind: type) -> object:
    return next((each for each in context.givens if isinstance(each, kind)), None)
