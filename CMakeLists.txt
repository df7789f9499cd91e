cmake_minimum_required(VERSION 3.22)
project(cumatrix VERSION 0.2.0 LANGUAGES CXX)

option(CUMATRIX_TESTS "Build the unit tests" OFF)
option(CUMATRIX_FUZZ "Build the libFuzzer targets; needs clang" OFF)
option(CUMATRIX_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(MINGW)
  enable_language(RC)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/DefaultIndex.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

foreach(layer IN LISTS CUMATRIX_LAYERS)
  add_subdirectory(src/${layer})
endforeach()

# What scripts/build builds: no tests, and no suite where there is no CUDA Toolkit.
add_custom_target(programs)
add_dependencies(programs cumatrix)
if(TARGET cumatrix-suite)
  add_dependencies(programs cumatrix-suite)
endif()

include(cmake/Install.cmake)

if(CUMATRIX_FUZZ)
  add_subdirectory(fuzz)
endif()
if(CUMATRIX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
