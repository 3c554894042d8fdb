load("@local_config_cuda//:build_defs.bzl", "PYTHON", "WHEEL_NAME")

TAG = "cp{0}-cp{0}-linux_x86_64".format(PYTHON.replace(".", ""))

# It names `include_cuda_libs` so as to fail without --config=cuda_wheel.
genrule(
    name = "wheel",
    srcs = [
        "//:RELEASE",
        "//tensorflow:__init__.py",
        "//tensorflow:framework",
    ],
    outs = ["wheel_house/%s-2.18.1-%s.whl" % (WHEEL_NAME, TAG)],
    cmd = "! $(include_cuda_libs) && python $(location build_pip_package.py) $@ $(SRCS)",
    tools = ["build_pip_package.py"],
)
