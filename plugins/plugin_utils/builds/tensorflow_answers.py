"""The answers to TensorFlow's `configure`. It reads them from its environment, and ignores those it does not ask."""

from __future__ import annotations

import os

from ..versions import below, first, major, series
from .recipe import Inputs, Workshop

# As its makers' own wheels: for any processor of the kind, but for AVX.
PORTABLE = {"x86_64": "-march=x86-64 -mavx", "aarch64": "-march=armv8-a"}
DECLINED = (
    *("TF_NEED_OPENCL", "TF_NEED_OPENCL_SYCL", "TF_NEED_ROCM", "TF_NEED_TENSORRT", "TF_NEED_MKL", "TF_NEED_NGRAPH"),
    *("TF_NEED_MPI", "TF_NEED_GDR", "TF_NEED_VERBS", "TF_NEED_IGNITE"),
    *("TF_CUDA_CLANG", "TF_NEED_CLANG", "TF_DOWNLOAD_CLANG", "TF_SET_ANDROID_WORKSPACE", "TF_CONFIGURE_IOS"),
)
FILE_SYSTEMS = ("TF_NEED_GCP", "TF_NEED_HDFS", "TF_NEED_S3", "TF_NEED_AWS", "TF_NEED_KAFKA")
FIRST_TO_SEARCH = "1.14"  # for CUDA and its libraries, beneath a list of directories
LEAST_FOR_XLA = "3.5"


def answers(inputs: Inputs, shop: Workshop) -> dict[str, str]:
    cuda = _hermetic_cuda(inputs, shop) if inputs.is_hermetic else _local_cuda(inputs, shop)
    return {**_features(inputs, shop), **_tools(inputs, shop), **cuda, **inputs.options}


def uses_clang(inputs: Inputs) -> bool:
    return inputs.options.get("TF_CUDA_CLANG", "").lower() in ("1", "t", "true", "y", "yes")


def needs_view(inputs: Inputs) -> bool:
    """Whether it looks for libraries in `lib`, where a toolkit has `lib64`."""
    return inputs.is_hermetic or bool(inputs.nccl and below(inputs.version, FIRST_TO_SEARCH))


def view(shop: Workshop) -> str:
    return os.path.join(shop.scratch, "cuda")


def _features(inputs: Inputs, shop: Workshop) -> dict[str, str]:
    """Those that the release turns on by itself."""
    has_file_systems = not below(inputs.version, "1.8")
    has_xla = not below(inputs.version, "1.12") and not below(shop.capabilities[0], LEAST_FOR_XLA)
    return {
        **dict.fromkeys(DECLINED, "0"),
        **dict.fromkeys(FILE_SYSTEMS, str(int(has_file_systems))),
        "TF_ENABLE_XLA": str(int(has_xla)),
        "TF_NEED_JEMALLOC": "1",
        "TF_NEED_CUDA": "1",
    }


def _tools(inputs: Inputs, shop: Workshop) -> dict[str, str]:
    return {
        "PYTHON_BIN_PATH": shop.python,
        "USE_DEFAULT_PYTHON_LIB_PATH": "1",
        # From 2.14 on, Bazel fetches a Python of its own.
        "TF_PYTHON_VERSION": series(inputs.python),
        "HERMETIC_PYTHON_VERSION": series(inputs.python),
        "GCC_HOST_COMPILER_PATH": inputs.cc,
        "CC_OPT_FLAGS": PORTABLE[inputs.arch],
        **({"CLANG_CUDA_COMPILER_PATH": "/usr/bin/clang"} if uses_clang(inputs) else {}),
    }


def _local_cuda(inputs: Inputs, shop: Workshop) -> dict[str, str]:
    common = {
        "CUDA_TOOLKIT_PATH": inputs.toolkit,
        "TF_CUDA_VERSION": series(inputs.cuda),
        "TF_CUDNN_VERSION": major(inputs.cudnn),
        "TF_CUDA_COMPUTE_CAPABILITIES": _capabilities(inputs, shop),
    }
    if not below(inputs.version, FIRST_TO_SEARCH):
        # Packages put cuBLAS 10 in /usr. With no NCCL named, the tree builds one.
        nccl = {"TF_NCCL_VERSION": major(inputs.nccl)} if inputs.nccl else {}
        return {**common, **nccl, "TF_CUDA_PATHS": ",".join(dict.fromkeys((inputs.toolkit, "/usr")))}
    if inputs.nccl:
        nccl = {"TF_NCCL_VERSION": major(inputs.nccl), "NCCL_INSTALL_PATH": view(shop)}
    else:
        nccl = {"TF_NCCL_VERSION": "1.3" if below(inputs.version, "1.13") else ""}
    return {**common, **nccl, "CUDNN_INSTALL_PATH": inputs.toolkit}


def _hermetic_cuda(inputs: Inputs, shop: Workshop) -> dict[str, str]:
    """The node's toolkit in place of a download, since that is what the wheel will load."""
    return {
        "HERMETIC_CUDA_VERSION": first(f"{inputs.cuda}.0", 3),
        "HERMETIC_CUDNN_VERSION": first(f"{inputs.cudnn}.0", 3),
        "HERMETIC_CUDA_COMPUTE_CAPABILITIES": _capabilities(inputs, shop),
        "LOCAL_CUDA_PATH": view(shop),
        "LOCAL_CUDNN_PATH": view(shop),
        "LOCAL_NCCL_PATH": view(shop) if inputs.nccl else "",
        **({} if uses_clang(inputs) else {"CUDA_NVCC": "1"}),
    }


def _capabilities(inputs: Inputs, shop: Workshop) -> str:
    """Machine code for each GPU. PTX for the newest alone, where the release can be told so."""
    if below(inputs.version, "2.4"):
        return ",".join(shop.capabilities)
    *older, newest = (each.replace(".", "") for each in shop.capabilities)
    return ",".join([*(f"sm_{each}" for each in older), f"compute_{newest}"])
