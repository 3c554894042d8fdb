"""Torch7: the install.sh of torch/distro, the cuDNN binding that fits, and launchers that need no shell profile."""

from __future__ import annotations

from ..errors import InputError
from ..versions import below, major
from .recipe import TREE, Inputs, Needs, Recipe, Step, Workshop

UPSTREAM, FORK, BINDING = "torch/distro", "nagadomi/distro", "soumith/cudnn.torch"
UPSTREAMS_CUDNN = "5"  # what the binding in its extra/cudnn is for

# The development packages are needed to run too, as the libraries' own names change with every release of a system.
LIBRARIES = {
    "apt": ("libopenblas-dev", "liblapack-dev", "libreadline-dev", "libjpeg-dev", "libpng-dev"),
    "dnf": ("openblas-devel", "lapack-devel", "readline-devel", "libjpeg-turbo-devel", "libpng-devel"),
}
TOOLS = {"apt": ("g++", "make", "cmake", "wget"), "dnf": ("gcc-c++", "make", "cmake", "wget", "which")}

# Without servers, nothing but the tree's own rocks is installed. Without the builder's tree, no script refers to it.
LUAROCKS_CONFIG = """\
rocks_servers = {{}}
rocks_trees = {{"{prefix}"}}
variables = {{MAKE = "{make}"}}
"""
# The rocks that build in parallel take a job for every core, whatever the memory. The last -j counts.
MAKE = """\
#!/bin/sh
case " $*" in *" -j"*) set -- "$@" -j{jobs} ;; esac
exec make "$@"
"""
# As torch-activate does, but for the user at hand, and without putting the working directory on the loader's path.
LAUNCHER = """\
#!/bin/sh
eval "$({prefix}/bin/luarocks path)"
export LUA_CPATH="{prefix}/lib/?.so;$LUA_CPATH"
export PATH="{prefix}/bin:$PATH"
export LD_LIBRARY_PATH="{prefix}/lib:{toolkit}/lib64${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
exec {prefix}/bin/{program} "$@"
"""


class Torch7(Recipe):
    has_submodules = True
    artifact = TREE
    # Under their own names, the last two would hide the system's.
    programs = ("launchers/th", "launchers/torch7-luajit", "launchers/torch7-luarocks")

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.repository = FORK if inputs.cuda and not below(inputs.cuda, "10") else UPSTREAM

    def ref(self) -> str:
        return "master" if self.repository == UPSTREAM else "cuda10"

    def needs(self) -> Needs:
        return Needs(disk_gb=5, memory_per_job_mb=2000, to_build=TOOLS, to_run=LIBRARIES)

    def steps(self, shop: Workshop) -> list[Step]:
        if "PREFIX" in self.inputs.options:
            raise InputError("torch7: gpuready chooses the PREFIX, so it cannot be among the options.")
        config, make = f"{shop.scratch}/luarocks.lua", f"{shop.scratch}/make"
        helpers = {config: LUAROCKS_CONFIG.format(prefix=shop.prefix, make=make), make: MAKE.format(jobs=shop.jobs)}
        environment = {
            "PREFIX": shop.prefix,
            "LUAROCKS_CONFIG": config,
            "CUDA_BIN_PATH": self.inputs.toolkit,
            "TORCH_CUDA_ARCH_LIST": ";".join(shop.capabilities) + "+PTX",
            # From CUDA 9 on, the toolkit's operators on half floats clash with cutorch's.
            "TORCH_NVCC_FLAGS": "" if below(self.inputs.cuda, "9") else "-D__CUDA_NO_HALF_OPERATORS__",
            **self.inputs.options,
        }
        luarocks, (fetching, binding) = f"{shop.prefix}/bin/luarocks", self._binding(shop)
        # install.sh succeeds without these if it finds no nvcc, and passes over a failure of the binding.
        checks = [Step(f"checking for {rock}", [luarocks, "show", rock], environment) for rock in ("cutorch", "cunn")]
        bind = Step("installing the cuDNN binding", [luarocks, "make", "cudnn-scm-1.rockspec"], environment, binding)
        return [
            *fetching,
            Step("compiling with install.sh", ["bash", "install.sh", "-s"], environment, files=helpers),
            *checks,
            *[bind] * bool(self.inputs.cudnn),
            Step("writing the launchers", files=self._launchers(shop.prefix)),
        ]

    def _binding(self, shop: Workshop) -> tuple[list[Step], str]:
        """The steps that get the cuDNN binding, which has a branch per major, and the folder that then has it."""
        series = major(self.inputs.cudnn)
        is_in_tree = (self.repository, series) == (UPSTREAM, UPSTREAMS_CUDNN)
        branch = self.inputs.options.get("CUDNN_BRANCH", "" if is_in_tree else f"R{series}")
        if not series or not branch:
            return [], "extra/cudnn"
        # Not in extra/cudnn, which install.sh would put back.
        folder, url = "cudnn-binding", f"{shop.github}/{BINDING}.git"
        clone = ["git", "clone", "--depth=1", f"--branch={branch}", "--", url, folder]
        return [
            Step("making room for the cuDNN binding", ["rm", "--recursive", "--force", folder]),
            Step(f"fetching {branch} of {BINDING}", clone),
        ], folder

    def _launchers(self, prefix: str) -> dict[str, str]:
        has_jit = self.inputs.options.get("TORCH_LUA_VERSION", "LUAJIT").startswith("LUAJIT")
        targets = ("th", "luajit" if has_jit else "lua", "luarocks")
        return {
            f"{prefix}/{path}": LAUNCHER.format(prefix=prefix, toolkit=self.inputs.toolkit, program=target)
            for path, target in zip(self.programs, targets, strict=True)
        }
