package = "cutorch"
version = "scm-1"
source = {url = "."}
dependencies = {"torch"}
build = {
  type = "command",
  build_command = [[
cmake -B build -DTORCH="$(LUA_BINDIR)/.." -DCMAKE_INSTALL_PREFIX="$(PREFIX)" &&
$(MAKE) -C build -j$(getconf _NPROCESSORS_CONF) install]],
}
