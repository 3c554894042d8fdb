#!/bin/sh -e
# As upstream's: run from the root of the tree, with the directory for the wheel.
files=$PWD/bazel-bin/tensorflow/tools/pip_package/build_pip_package.runfiles/org_tensorflow
. tools/python_bin_path.sh
cd "$(mktemp -d)"
mkdir tensorflow
cp "$files/RELEASE" "$files/tensorflow/__init__.py" "$files"/tensorflow/*.so tensorflow
cp "$files/tensorflow/tools/pip_package/setup.py" .
"$PYTHON_BIN_PATH" setup.py --quiet bdist_wheel
cp dist/* "$1"
