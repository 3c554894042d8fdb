# In place of compiling exe/luajit-rocks, this copies the builder's LuaJIT and LuaRocks into the prefix.
cmake_minimum_required(VERSION 3.13)
project(distro NONE)

file(READ /usr/bin/luarocks luarocks)
string(REGEX REPLACE "^#![^\n]*" "" luarocks "${luarocks}")
file(WRITE ${PROJECT_BINARY_DIR}/luarocks "#!${CMAKE_INSTALL_PREFIX}/bin/luajit
package.path = '${CMAKE_INSTALL_PREFIX}/share/lua/5.1/?.lua;' .. package.path${luarocks}")
file(WRITE ${PROJECT_BINARY_DIR}/hardcoded.lua "local prefix = '${CMAKE_INSTALL_PREFIX}'
return {PREFIX = prefix, SYSCONFDIR = prefix .. '/etc/luarocks', LUA_DIR = prefix, LUA_BINDIR = prefix .. '/bin',
  LUA_INCDIR = prefix .. '/include', LUA_INTERPRETER = 'luajit', LUA_VERSION = '5.1'}")

install(PROGRAMS /usr/bin/luajit ${PROJECT_BINARY_DIR}/luarocks DESTINATION bin)
install(DIRECTORY /usr/include/luajit-2.1/ DESTINATION include)
install(DIRECTORY /usr/share/lua/5.1/luarocks DESTINATION share/lua/5.1)
install(FILES ${PROJECT_BINARY_DIR}/hardcoded.lua DESTINATION share/lua/5.1/luarocks/core)
