"""MXNet: config.mk and make before 1.8, CMake from then on, and a wheel that holds the library."""

from __future__ import annotations

from collections.abc import Sequence

from ..versions import below
from .recipe import Needs, Recipe, Step, Workshop

FIRST_PLAIN_TAG, FIRST_FOR_OPENCV_4, FIRST_FOR_CMAKE = "0.11", "1.5", "1.8"
WITH_OLD_OPENCV = ("ubuntu14.04", "ubuntu16.04", "ubuntu18.04", "debian10", "rhel7", "rhel8", "amzn2")
WITHOUT_OPENCV = ("amzn2023",)

# The development packages are needed to run too, as the libraries' own names change with every release of a system.
BLAS = {
    "open": {"apt": "libopenblas-dev", "dnf": "openblas-devel"},
    "atlas": {"apt": "libatlas-base-dev", "dnf": "atlas-devel"},
}
LAPACK = {"apt": "liblapack-dev", "dnf": "lapack-devel"}
OPENCV = {"apt": "libopencv-dev", "dnf": "opencv-devel"}
GRAPHVIZ = {"apt": "graphviz", "dnf": "graphviz"}
TOOLS = {"apt": ("g++", "make", "pkg-config"), "dnf": ("gcc-c++", "make", "pkgconf-pkg-config")}

# What the releases before each of these declare.
NUMPY = {
    "1.1": "numpy",
    "1.2": "numpy>=1.8.2,<=1.13.3",
    "1.4": "numpy>=1.8.2,<=1.15.0",
    "1.5": "numpy>=1.8.2,<=1.15.2",
}
LATEST_NUMPY = "numpy>1.16.0,<1.24"
# python/setup.py makes the library a data file, which a wheel installs where the binding never looks.
# MXNet's own wheels are made by another script too.
SETUP = """\
import runpy

from setuptools import find_packages, setup

setup(
    name="mxnet",
    version=runpy.run_path("mxnet/libinfo.py")["__version__"],
    packages=find_packages(),
    package_data={{"mxnet": ["libmxnet.so"]}},
    install_requires=["{numpy}", "requests>=2.18.4,<3", "graphviz>=0.8.1,<0.9"],
)
"""


class Mxnet(Recipe):
    repository = "apache/mxnet"
    has_submodules = True

    def ref(self) -> str:
        return "v" * below(self.inputs.version, FIRST_PLAIN_TAG) + self.inputs.version

    def needs(self) -> Needs:
        switches = {**self._switches(), **self.inputs.options}
        blas = switches.get("USE_BLAS", "open").lower()
        wanted = [GRAPHVIZ, *(packages for name, packages in BLAS.items() if blas.startswith(name))]
        wanted += [each for name, each in (("USE_LAPACK", LAPACK), ("USE_OPENCV", OPENCV)) if _is_on(switches[name])]
        return Needs(
            disk_gb=15,
            memory_per_job_mb=3000,
            to_build=TOOLS,
            to_run={manager: [each[manager] for each in wanted] for manager in TOOLS},
            # The systems of MXNet's time have too old a CMake, and its submodules are too old for CMake 4.
            requirements=["setuptools<80", "wheel", *["cmake>=3.13.2,<4"] * self._uses_cmake],
        )

    def steps(self, shop: Workshop) -> list[Step]:
        steps, library = (self._cmake(shop), "build") if self._uses_cmake else (self._make(shop), "lib")
        numpy = next((each for bound, each in NUMPY.items() if below(self.inputs.version, bound)), LATEST_NUMPY)
        wheel = ["bdist_wheel", "--plat-name", f"linux_{self.inputs.arch}", "--dist-dir", shop.output]
        return [
            *steps,
            Step("adding the library to the binding", ["cp", f"{library}/libmxnet.so", "python/mxnet"]),
            Step(
                "making the wheel",
                [shop.python, "setup_wheel.py", *wheel],
                folder="python",
                files={"setup_wheel.py": SETUP.format(numpy=numpy)},
            ),
        ]

    @property
    def _uses_cmake(self) -> bool:
        return not below(self.inputs.version, FIRST_FOR_CMAKE)

    def _switches(self) -> dict[str, str]:
        """Those that make and CMake share."""
        inputs = self.inputs
        takes_opencv = inputs.system in WITH_OLD_OPENCV or not below(inputs.version, FIRST_FOR_OPENCV_4)
        switches = {
            "USE_CUDA": True,
            "USE_CUDNN": bool(inputs.cudnn),
            "USE_NCCL": bool(inputs.nccl),
            "USE_LAPACK": True,
            "USE_OPENCV": takes_opencv and inputs.system not in WITHOUT_OPENCV,
            "USE_SSE": inputs.arch == "x86_64",
            # These would go by what the builder happens to have.
            **dict.fromkeys(("USE_F16C", "USE_GPERFTOOLS", "USE_JEMALLOC"), False),
            # These download more during the build, and only speed up the CPU.
            **dict.fromkeys(("USE_MKLDNN", "USE_INTGEMM"), False),
        }
        return {name: str(int(is_on)) for name, is_on in switches.items()}

    def _make(self, shop: Workshop) -> list[Step]:
        inputs = self.inputs
        settings = {
            **self._switches(),
            "CC": inputs.cc,
            "CXX": inputs.cxx,
            "NVCC": f"{inputs.toolkit}/bin/nvcc",
            "USE_CUDA_PATH": inputs.toolkit,
            "CUDA_ARCH": _gencode(shop.capabilities),
            "USE_BLAS": "openblas",
            # Debian's place for LAPACK and Enterprise Linux's for cblas.h, neither of which the Makefile knows.
            "USE_LAPACK_PATH": f"/usr/lib/{inputs.arch}-linux-gnu",
            "ADD_CFLAGS": "-I/usr/include/openblas",
            "ADD_LDFLAGS": f"-Wl,-rpath,{inputs.toolkit}/lib64",
            **inputs.options,
        }
        # By its full path, since dmlc-core reads this file from its own folder, which has a make/config.mk too.
        lines = [f"include {shop.tree}/make/config.mk", *(f"{name} = {value}" for name, value in settings.items())]
        make = ["make", f"--jobs={shop.jobs}", "lib/libmxnet.so"]
        return [Step("compiling with make", make, self._linking, files={"config.mk": "\n".join(lines) + "\n"})]

    def _cmake(self, shop: Workshop) -> list[Step]:
        inputs, toolkit = self.inputs, self.inputs.toolkit
        settings = {
            **self._switches(),
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_CUDA_COMPILER": f"{toolkit}/bin/nvcc",
            "CMAKE_CUDA_HOST_COMPILER": inputs.cxx,
            "MXNET_CUDA_ARCH": ";".join(shop.capabilities) + "+PTX",
            # Its search for cuDNN passes over lib64, and it then builds without.
            "CMAKE_INCLUDE_PATH": f"{toolkit}/include",
            "CMAKE_LIBRARY_PATH": f"{toolkit}/lib64",
            "USE_BLAS": "open",
            "CMAKE_BUILD_WITH_INSTALL_RPATH": "1",
            "CMAKE_INSTALL_RPATH": f"{toolkit}/lib64",
            **inputs.options,
        }
        configure = ["cmake", "-S", ".", "-B", "build", *(f"-D{name}={value}" for name, value in settings.items())]
        build = ["cmake", "--build", "build", "--target", "mxnet", "--parallel", str(shop.jobs)]
        return [
            # Else the library would need a libomp.so that lies in the build's folder.
            Step("choosing the compiler's OpenMP", ["rm", "--force", "3rdparty/openmp/CMakeLists.txt"]),
            Step("configuring with CMake", configure, self._linking),
            Step("compiling with CMake", build, self._linking),
        ]

    @property
    def _linking(self) -> dict[str, str]:
        """A builder need not have a driver."""
        return {"LIBRARY_PATH": f"{self.inputs.toolkit}/lib64/stubs"}


def _is_on(value: str) -> bool:
    return value.upper() in ("1", "ON", "YES", "TRUE", "Y")


def _gencode(capabilities: Sequence[str]) -> str:
    """Machine code for each, and PTX of the last for later GPUs, as MXNet's own default has."""
    numbers = [each.replace(".", "") for each in capabilities]
    targets = [*((each, "sm") for each in numbers), (numbers[-1], "compute")]
    return " ".join(f"-gencode arch=compute_{number},code={kind}_{number}" for number, kind in targets)
