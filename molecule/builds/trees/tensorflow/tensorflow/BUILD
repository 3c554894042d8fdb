load("@local_config_cuda//:build_defs.bzl", "NVCC_FLAGS")

package(default_visibility = ["//visibility:public"])

exports_files(["__init__.py"])

# It names `using_cuda` so as to fail without --config=cuda.
genrule(
    name = "framework",
    srcs = [
        "kernels.cu",
        "@local_config_cuda//:bin/nvcc",
    ],
    outs = ["libtensorflow_framework.so"],
    cmd = "$(using_cuda) && $(location @local_config_cuda//:bin/nvcc) " + NVCC_FLAGS +
          " -shared -Xcompiler -fPIC -Iexternal/local_config_cuda/include $(location kernels.cu) -o $@",
)
