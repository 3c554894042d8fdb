"""TensorFlow: `configure`, Bazel, and the wheel that comes of them. See docs/build-tensorflow.md."""

from __future__ import annotations

import shlex

from ..errors import InputError
from ..versions import below, within
from . import bazel_flags
from .recipe import Needs, Recipe, Step, Workshop
from .tensorflow_answers import answers, needs_view, uses_clang, view

PACKAGE = "tensorflow/tools/pip_package"
FIRST_WHEEL_TARGET = "2.17"
FLAGS_OPTION = "BAZEL_FLAGS"
# By the releases that need them. numpy is no newer than the wheel will run with, and from 2.14 on Bazel fetches it.
REQUIREMENTS = (
    ("<2.17", ("setuptools<70", "wheel")),
    ("<2.2", ("six", "mock", "future", "enum34; python_version < '3.4'")),
    (">=1.10 <2.2", ("keras-applications",)),
    (">=1.10 <2.14", ("keras-preprocessing",)),
    (">=2.2 <2.14", ("six", "packaging", "requests", "opt-einsum")),
    ("==1.10.*", ("numpy<=1.14.5",)),
    ("<2.4 !=1.10.*", ("numpy<1.19",)),
    (">=2.4 <2.7", ("numpy<1.20",)),
    (">=2.7 <2.14", ("numpy<1.24",)),
)
# Each with its name for apt and for dnf.
PROGRAMS = (
    ("", "binutils", "binutils"),
    ("", "patch", "patch"),
    ("", "unzip", "unzip"),
    ("", "zip", "zip"),
    ("", "findutils", "findutils"),
    ("", "debianutils", "which"),
    ("<2.0", "rsync", "rsync"),
    (">=2.13", "patchelf", "patchelf"),
    (">=2.18", "xxd", "vim-common"),
)
# 1.8 and 1.9 want NCCL's licence beside it, and its packages have none there.
VIEW = """\
toolkit=$1 view=$2
rm -rf "$view"
mkdir -p "$view/include" "$view/lib"
ln -s "$toolkit/bin" "$toolkit/nvvm" "$view"
for folder in "$toolkit/extras/CUPTI" "$toolkit"; do
  [ ! -d "$folder/include" ] || ln -sf "$folder"/include/* "$view/include"
  [ ! -d "$folder/lib64" ] || ln -sf "$folder"/lib64/* "$view/lib"
done
echo 'See https://docs.nvidia.com/deeplearning/nccl/sla/' > "$view/NCCL-SLA.txt"
"""
# `configure` runs the bazel on its path, and writes .tf_configure.bazelrc anew.
CONFIGURE = """\
bazel=$1 folder=$2
mkdir -p "$folder"
ln -sfn "$bazel" "$folder/bazel"
PATH="$folder:$PATH" ./configure
cat .gpuready/cache.bazelrc >> .tf_configure.bazelrc
"""


class TensorFlow(Recipe):
    repository = "tensorflow/tensorflow"

    def ref(self) -> str:
        return f"v{self.inputs.version}"

    def needs(self) -> Needs:
        version = self.inputs.version
        programs = [names for releases, *names in PROGRAMS if within(version, releases)]
        programs += [["clang", "clang"], ["lld", "lld"]] * uses_clang(self.inputs)
        return Needs(
            disk_gb=20 if below(version, "2") else 40,
            memory_per_job_mb=2000 if below(version, "2") else 3000,
            to_build={"apt": [apt for apt, _ in programs], "dnf": [dnf for _, dnf in programs]},
            requirements=[each for releases, some in REQUIREMENTS if within(version, releases) for each in some],
        )

    def steps(self, shop: Workshop) -> list[Step]:
        self._check()
        settings = answers(self.inputs, shop)
        bazel = [self.inputs.bazel_command, *bazel_flags.startup(shop)]
        has_wheel_target = not below(self.inputs.version, FIRST_WHEEL_TARGET)
        if has_wheel_target:
            target = "wheel"
            collect = ["find", f"bazel-bin/{PACKAGE}/wheel_house/", "-name", "*.whl"]
            collect += ["-exec", "install", "-m", "644", "-t", shop.output, "{}", "+"]
        else:
            target = "build_pip_package"
            collect = [f"bazel-bin/{PACKAGE}/{target}", shop.output]
        return [
            *[self._view(shop)] * needs_view(self.inputs),
            self._configure(shop, settings),
            Step("compile", [*bazel, "build", *self._flags(shop, settings), f"//{PACKAGE}:{target}"], settings),
            Step("stop Bazel", [*bazel, "shutdown"]),
            Step("make the wheel", collect, settings),
        ]

    def _check(self) -> None:
        for layer in ("cuda", "cudnn"):
            if not getattr(self.inputs, layer):
                raise InputError(f"tensorflow cannot be built from source without {layer}. Set gpuready_{layer}.")
        for name in (name for name, value in self.inputs.options.items() if "=native" in value):
            raise InputError(
                f"tensorflow: {name} asks for the builder's own processor, and other nodes may get the wheel. "
                "Name one, as in -march=skylake."
            )

    def _view(self, shop: Workshop) -> Step:
        script = ".gpuready/view"
        return Step("lay out CUDA", ["sh", "-e", script, self.inputs.toolkit, view(shop)], files={script: VIEW})

    def _configure(self, shop: Workshop, settings: dict[str, str]) -> Step:
        script = ".gpuready/configure"
        cache = bazel_flags.cache(self.inputs.bazel, shop.bazel_cache)
        files = {
            script: CONFIGURE,
            ".gpuready/cache.bazelrc": "".join(f"build {shlex.quote(each)}\n" for each in cache),
        }
        argv = ["sh", "-e", script, self.inputs.bazel_command, f"{shop.scratch}/bin"]
        return Step("configure", argv, settings, files=files)

    def _flags(self, shop: Workshop, settings: dict[str, str]) -> list[str]:
        """Of two that disagree, the later holds."""
        inputs = self.inputs
        flags = [*bazel_flags.output(), *bazel_flags.resources(inputs.bazel, shop), "--config=opt"]
        # Until 1.4 `configure` did not turn CUDA on, and until 2.5 it tuned the build's own tools for the builder,
        # which a shared cache would hand to other nodes.
        flags += ["--config=cuda"] * below(inputs.version, "1.4")
        flags += [f"--host_copt={each}" for each in settings["CC_OPT_FLAGS"].split() if below(inputs.version, "2.5")]
        flags += ["--config=cuda_wheel"] * inputs.is_hermetic
        flags += [f"--repo_env={name}={value}" for name, value in self._for_repositories(settings).items()]
        try:
            return [*flags, *shlex.split(inputs.options.get(FLAGS_OPTION, ""))]
        except ValueError as error:
            raise InputError(f"tensorflow: {FLAGS_OPTION} cannot be split into words: {error}.") from error

    def _for_repositories(self, settings: dict[str, str]) -> dict[str, str]:
        """The tree's .bazelrc sets some of these too, and would overrule the environment."""
        if below(self.inputs.version, FIRST_WHEEL_TARGET):
            return {}
        wheel = {"WHEEL_NAME": "tensorflow", "ML_WHEEL_TYPE": "release"}
        wheel |= {} if below(self.inputs.version, "2.20") else {"USE_PYWRAP_RULES": "1"}
        hermetic = ("HERMETIC_", "LOCAL_", "CUDA_NVCC", *wheel)
        return wheel | {name: value for name, value in settings.items() if name.startswith(hermetic)}
