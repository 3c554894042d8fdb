"""Asks what the release in RELEASE asks, and looks where it looks. Where that would prompt, this fails."""

import glob
import os
import subprocess
import sys


def numbers(text):
    return tuple(int(each) for each in text.split(".")[:2])


with open("RELEASE") as file:
    RELEASE = numbers(file.read())

# Each yes-or-no question, with the first and the last release that ask it.
QUESTIONS = """
TF_NEED_JEMALLOC 1.0 1.11, TF_NEED_GCP 1.0 1.11, TF_NEED_HDFS 1.0 1.11, TF_NEED_S3 1.4 1.9, TF_NEED_AWS 1.10 1.11,
TF_NEED_KAFKA 1.6 1.11, TF_NEED_GDR 1.4 1.11, TF_NEED_VERBS 1.2 1.11, TF_NEED_NGRAPH 1.11 1.11,
TF_NEED_IGNITE 1.12 1.12, TF_NEED_MKL 1.1 1.3, TF_NEED_OPENCL 1.0 1.4, TF_NEED_OPENCL_SYCL 1.5 2.3,
TF_NEED_MPI 1.3 2.0, TF_ENABLE_XLA 1.0 2.1, TF_NEED_TENSORRT 1.6 2.17, TF_NEED_ROCM 1.12 9.0, TF_CUDA_CLANG 1.2 9.0,
TF_SET_ANDROID_WORKSPACE 1.5 9.0, USE_DEFAULT_PYTHON_LIB_PATH 1.0 9.0, TF_NEED_CUDA 1.0 9.0
"""


def ask(name):
    return os.environ.get(name) or sys.exit("error: configure would ask for " + name)


def find(name, *places):
    """The answer, if one of its directories has a file in one of these places."""
    if not any(glob.glob(os.path.join(base, place)) for base in ask(name).split(",") for place in places):
        sys.exit("error: configure would ask again for " + name + ", which lacks " + places[0])
    return name


def named_paths():
    names = [
        find("CUDA_TOOLKIT_PATH", "lib64/libcudart.so." + ask("TF_CUDA_VERSION") + "*"),
        find("CUDNN_INSTALL_PATH", "lib64/libcudnn.so." + ask("TF_CUDNN_VERSION")),
    ]
    if RELEASE >= (1, 8) and ask("TF_NCCL_VERSION") != "1.3":
        for place in ("lib/libnccl.so." + ask("TF_NCCL_VERSION"), "include/nccl.h", "NCCL-SLA.txt"):
            find("NCCL_INSTALL_PATH", place)
        names.append("NCCL_INSTALL_PATH")
    return names


def searched_paths():
    find("TF_CUDA_PATHS", "lib64/libcudart.so." + ask("TF_CUDA_VERSION") + "*")
    return ["CUDA_TOOLKIT_PATH", find("TF_CUDA_PATHS", "lib64/libcudnn.so." + ask("TF_CUDNN_VERSION"))]


def hermetic_paths():
    for name in ("HERMETIC_CUDA_VERSION", "HERMETIC_CUDNN_VERSION"):
        if ask(name).count(".") != 2:
            sys.exit("error: " + name + " needs three parts")
    for place in ("bin/nvcc", "nvvm", "include/cupti.h", "lib/libcudart.so.*"):
        find("LOCAL_CUDA_PATH", place)
    return ["LOCAL_CUDA_PATH", find("LOCAL_CUDNN_PATH", "lib/libcudnn.so.*"), find("LOCAL_NCCL_PATH", "lib/libnccl.*")]


def main():
    subprocess.check_call(["bazel", "--batch", "--bazelrc=/dev/null", "version"])
    for name, first, last in (question.split() for question in QUESTIONS.split(",")):
        if numbers(first) <= RELEASE <= numbers(last) and ask(name) not in ("0", "1"):
            sys.exit("error: " + name + " is neither yes nor no")
    lines = ["build --action_env GCC_HOST_COMPILER_PATH=" + ask("GCC_HOST_COMPILER_PATH")]
    if RELEASE >= (2, 18):
        names = hermetic_paths()
        names.append("HERMETIC_CUDA_COMPUTE_CAPABILITIES")
        lines += ["build:cuda --repo_env " + name + "=" + ask(name) for name in names]
    else:
        names = (searched_paths() if RELEASE >= (1, 14) else named_paths()) + ["TF_CUDA_COMPUTE_CAPABILITIES"]
        lines += ["build --action_env " + name + "=" + ask(name) for name in names]
    lines += ["build --config=cuda"] * (ask("TF_NEED_CUDA") == "1" and RELEASE >= (1, 4))
    lines += ["build:opt --copt=" + flag for flag in ask("CC_OPT_FLAGS").split()]
    with open(".tf_configure.bazelrc", "w") as file:
        file.write("\n".join(lines) + "\n")
    if RELEASE < (2, 18):
        with open(".bazelrc", "a") as file:
            file.write("import %workspace%/.tf_configure.bazelrc\n")
    with open("tools/python_bin_path.sh", "w") as file:
        file.write("export PYTHON_BIN_PATH=" + ask("PYTHON_BIN_PATH"))


main()
