#!/usr/bin/env bash
# A stand-in for the install.sh of torch/distro: the same inputs and order, and the same failures passed over.
here=$(cd "$(dirname "$0")" && pwd)
PREFIX=${PREFIX:-$here/install}

git submodule update --init --recursive
cmake -S "$here" -B "$here/build" -DCMAKE_INSTALL_PREFIX="$PREFIX" >>"$PREFIX/install.log" || exit 1
make -C "$here/build" install >>"$PREFIX/install.log" || exit 1
eval "$("$PREFIX/bin/luarocks" path)"

rock() {
  cd "$here/$1" && "$PREFIX/bin/luarocks" make "$2"
}

rock pkg/torch rocks/torch-scm-1.rockspec || exit 1
rock exe/trepl trepl-scm-1.rockspec || exit 1
if [ -x "$(which nvcc)" ]; then
  rock extra/cutorch rocks/cutorch-scm-1.rockspec || exit 1
  rock extra/cunn rocks/cunn-scm-1.rockspec || exit 1
  rock extra/cudnn cudnn-scm-1.rockspec
fi

printf '%s\n' "$("$PREFIX/bin/luarocks" path)" "export PATH=$PREFIX/bin:\$PATH" >"$PREFIX/bin/torch-activate"
[ "$1" = -s ] || echo ". $PREFIX/bin/torch-activate" >>"$HOME/.bashrc"
