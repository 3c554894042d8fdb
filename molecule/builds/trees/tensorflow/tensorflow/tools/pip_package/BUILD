load(":program.bzl", "program")

program(
    name = "build_pip_package",
    data = ["//tensorflow:framework"],
    script = "build_pip_package.sh",
)
