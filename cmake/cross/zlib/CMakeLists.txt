# Copied over zlib's own, which needs Windows resources that Debian's source package leaves out.
cmake_minimum_required(VERSION 3.22)
project(zlib C)
file(GLOB sources *.c)
list(FILTER sources EXCLUDE REGEX "/gz[a-z]+\\.c$")
add_library(z STATIC ${sources})
install(TARGETS z)
install(FILES zconf.h zlib.h TYPE INCLUDE)
