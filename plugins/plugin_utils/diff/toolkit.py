"""The toolkit, cuDNN and NCCL, and the conventional directory that shows them whatever their source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils import layout
from ...module_utils.pieces.record import REAL_NVCC, RUNFILE, Piece
from ...module_utils.pieces.state import CUPTI_LINKS
from .. import recipes
from ..parts import ADOPTED, CONDA, DISTRO, Cuda, Part
from ..vendor import installed
from ..vendor.names import LIBRARIES
from ..versions import below, covers
from . import compiler
from .change import BANNER, Change, Context
from .pieces import PieceChange

LOGIN_SCRIPT = f"""{BANNER}case ":$PATH:" in
  *:{layout.DEFAULT_TOOLKIT}/bin:*) ;;
  *) PATH="{layout.DEFAULT_TOOLKIT}/bin:$PATH" ;;
esac
export PATH
export CUDA_HOME="${{CUDA_HOME:-{layout.DEFAULT_TOOLKIT}}}"
"""
# nvcc reads the profile beside the name that it was called by, so this directory has one for its own layout.
# The profile cannot choose the host compiler: nvcc has asked the one on the PATH for its version by then.
NVCC = '#!/bin/bash\n{banner}{compiler}exec -a "$0" {real} "$@"\n'
NVCC_PROFILE = """\
TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
{cccl}LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64" "-L$(TOP)/lib64/stubs"
"""
CCCL = 'SYSTEM_INCLUDES += "-isystem" "$(TOP)/include/cccl" $(_SPACE_)\n'


def cuda(context: Context) -> Change:
    change, node, part = Change(context), context.node, context.stack.get("cuda")
    if not isinstance(part, Cuda) or part.origin == ADOPTED:
        return change
    path = layout.toolkit(part.shown)
    if any(each["path"] == path and not each["managed"] for each in node.facts["toolkits"]):
        message = f"{path} holds a toolkit that gpuready did not install"
        context.notes.refuse("path-taken", "cuda", message, "Move it aside, or ask for another CUDA.")
    compiler.want_build_tools(change)
    if part.origin == CONDA:
        _conda_toolkit(change, part)
    else:
        _other_toolkit(change, part)
    change.want_link(layout.DEFAULT_TOOLKIT, path)
    change.want_file(layout.LOGIN_SCRIPT, LOGIN_SCRIPT)
    # Programs built with an earlier toolkit keep finding its libraries.
    in_order = dict.fromkeys([part.shown, *node.toolkit_series()])
    if change.want_file(layout.LOADER_CONFIG, BANNER + "".join(f"{layout.toolkit(each)}/lib64\n" for each in in_order)):
        change.data["ldconfig"] = True
    return change


def library(context: Context, layer: str) -> Change:
    change, part, toolkit = Change(context), context.stack.get(layer), context.stack.get("cuda")
    if not part or not toolkit or toolkit.origin == ADOPTED:
        return change
    if copy := installed.foreign_copy(context.node, layer, toolkit.shown):
        if part.origin != ADOPTED and not _is_ours(context, layer):
            message = f"{layout.toolkit(toolkit.shown)} has {part.title} {copy}, which gpuready did not put there"
            context.notes.refuse("path-taken", layer, message, f"Remove that, or set gpuready_{layer} to none.")
        if part.origin == ADOPTED:
            return change
    pieces = PieceChange(change, part)
    if part.origin == toolkit.origin == CONDA:
        _in_toolkit_prefix(change, part, layer, (layer,), beneath=recipes.toolkit_specs(toolkit))
        pieces.apply(None)
    elif piece := pieces.choose():
        if part.origin == CONDA:
            recipe = recipes.library(part, toolkit)
            change.want_packages(str(part), recipe, recipe.specs, _has_release(context, recipe, layer, part))
        elif toolkit.origin == CONDA:
            _out_of_toolkit_prefix(change, layer)
        pieces.apply(piece)
    return change


def _is_ours(context: Context, layer: str) -> bool:
    node, series = context.node, context.stack["cuda"].shown
    return bool(installed.pieces(node, layer, series)) or layer in node.packages(layout.prefix("cuda", series))


def _conda_toolkit(change: Change, part: Cuda) -> None:
    path, prefix = layout.toolkit(part.shown), layout.prefix("cuda", part.shown)
    _in_toolkit_prefix(change, part, "cuda-libraries-dev", recipes.toolkit_specs(part))
    PieceChange(change, part).apply(None)
    own_compiler = f"{prefix}/bin" if compiler.conda_needs_its_own(change.context, part) else ""
    change.want_file(f"{path}/bin/nvcc", _nvcc(f"{prefix}/bin/nvcc", own_compiler), "0755")
    change.want_file(f"{path}/bin/nvcc.profile", _profile(part))
    for link, target in CUPTI_LINKS.items():
        change.want_link(f"{path}/{link}", target)


def _other_toolkit(change: Change, part: Cuda) -> None:
    pieces = PieceChange(change, part)
    piece = pieces.choose()
    if part.origin == DISTRO and not pieces.present and change.context.node.facts["driver"]["owner"]:
        message = f"the distribution's {part} would bring a driver's libraries, and this node's driver is not its own"
        change.context.notes.refuse("toolkit-source", "cuda", message, "Take the toolkit from another source.")
    if piece and part.origin == DISTRO:
        nvcc = _nvcc(f"{compiler.DISTRO_PROGRAMS}/nvcc", compiler.DISTRO_PROGRAMS)
        piece = replace(piece, scripts={"bin/nvcc": nvcc, "bin/nvcc.profile": _profile(part)})
    elif piece and piece.form == RUNFILE:
        _want_installer_needs(change, piece, is_installing=bool(pieces.files))
        links = compiler.want_for_runfile(change, part, pieces.present)
        nvcc = _nvcc(f"{piece.toolkit}/{REAL_NVCC}", f"{piece.toolkit}/{compiler.FOLDER}" if links else "")
        piece = replace(piece, scripts={"bin/nvcc": nvcc}, compiler=links)
    elif piece and not pieces.present:
        # nvcc is the package's file, so it cannot be given another compiler.
        compiler.refuse_unless_accepted(change.context, part)
    if piece:
        pieces.apply(piece)


def _want_installer_needs(change: Change, piece: Piece, is_installing: bool) -> None:
    """The old installer is written in Perl. The new one needs libxml2, as CMake does."""
    if is_installing and below(piece.series, "10.1") and "perl" not in change.context.node.facts["packages"]:
        change.want_system_packages({"perl": ""})


def _nvcc(real: str, compiler_folder: str) -> str:
    return NVCC.format(banner=BANNER, compiler=f'PATH="{compiler_folder}:$PATH"\n' * bool(compiler_folder), real=real)


def _profile(cuda: Part) -> str:
    """CCCL has a folder only from CUDA 13 on, and CMake fails on one that is not there."""
    return NVCC_PROFILE.format(cccl="" if below(cuda.version, "13") else CCCL)


def _has_release(context: Context, recipe: recipes.Recipe, package: str, part: Part) -> bool:
    present = context.node.packages(recipe.prefix)
    return package in present and covers(part.version, present[package]["version"])


def _in_toolkit_prefix(
    change: Change, part: Part, package: str, specs: Sequence[str], beneath: Sequence[str] = ()
) -> None:
    """Have `specs` in the prefix, linked from the toolkit's directory and known to the loader.

    `package` is the one that has the part's version, and `beneath` are the specs that another role answers for.
    """
    context = change.context
    recipe, path = recipes.toolkit(context.stack), layout.toolkit(context.stack["cuda"].shown)
    present, is_release = context.node.packages(recipe.prefix), _has_release(context, recipe, package, part)
    own = change.want_packages(str(part), recipe, specs, is_release, beneath)
    is_whole = is_release and all(present.get(name, {}).get("intact") for name in own)
    shared_library = f"{path}/lib64/lib{part.layer.replace('cuda', 'cudart')}."
    if is_whole and not all(present[name]["linked"] for name in own):
        change.why.append(f"restore the links to {part} in {path}")
    elif is_whole and not any(each.startswith(shared_library) for each in context.node.managed["loader_cache"]):
        change.why.append("refresh the loader's cache")
    elif not change.data["conda"]:
        return
    change.data.update(toolkit={"prefix": recipe.prefix, "path": path}, ldconfig=True)


def _out_of_toolkit_prefix(change: Change, layer: str) -> None:
    """conda-forge's build must go, or its links would take the place of the new one's."""
    context = change.context
    recipe, toolkit = recipes.toolkit(context.stack), context.stack["cuda"]
    present = context.node.packages(recipe.prefix)
    if layer not in present:
        return
    change.why.append(f"remove conda-forge's {layer}")
    others = [*recipes.toolkit_specs(toolkit), *recipe.extras, *(each for each in LIBRARIES if each != layer)]
    absent = sorted((recipes.closure(present, [layer]) - recipes.closure(present, others)) & present.keys())
    if not context.offline:
        change.want_in_prefix(recipe, [], absent)
        change.data["toolkit"] = {"prefix": recipe.prefix, "path": layout.toolkit(toolkit.shown)}
