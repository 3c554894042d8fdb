"""A stand-in for PyTorch's setup.py, which likewise hands its environment to CMake."""

import os
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup

PASSED_ON = ("BLAS", "TORCH_CUDA_ARCH_LIST", "CUDNN_INCLUDE_DIR")


def version():
    if not (given := os.getenv("PYTORCH_BUILD_VERSION")):
        return Path("version.txt").read_text().strip()
    number = int(os.environ["PYTORCH_BUILD_NUMBER"])
    return f"{given}.post{number}" if number > 1 else given


def compile_libraries():
    if not Path("third_party/cutlass/scale.h").exists():
        sys.exit("error: the submodules are not checked out")
    names = [name for name in os.environ if name.startswith(("BUILD_", "USE_", "CMAKE_")) or name in PASSED_ON]
    defines = [f"-D{name}={os.environ[name]}" for name in names]
    configure = ["cmake", "-GNinja", "-B", "build", f"-DCMAKE_INSTALL_PREFIX={Path.cwd()}", *defines]
    for command in (configure, ["cmake", "--build", "build", "--target", "install", "-j", os.environ["MAX_JOBS"]]):
        if subprocess.call(command):
            sys.exit(1)


class Binary(Distribution):
    def has_ext_modules(self):
        return True


compile_libraries()
setup(
    name="torch",
    version=version(),
    packages=["torch"],
    package_data={"torch": ["lib/*.so"]},
    install_requires=["filelock", "typing-extensions>=4.8.0"],
    extras_require={"optree": ["optree>=0.11.0"]},
    distclass=Binary,
)
