#!/bin/sh -e
# As upstream's: run from the root of the tree, with the directory for the wheel.
. tools/python_bin_path.sh
sources=$(mktemp -d)
mkdir "$sources/tensorflow"
cp RELEASE tensorflow/__init__.py "$0".runfiles/org_tensorflow/tensorflow/*.so "$sources/tensorflow"
cp tensorflow/tools/pip_package/setup.py "$sources"
cd "$sources"
"$PYTHON_BIN_PATH" setup.py --quiet bdist_wheel
cp dist/* "$1"
