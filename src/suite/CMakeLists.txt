# The suite takes only types from the CUDA Toolkit's headers and links none of its libraries, so a cross
# build uses the build machine's toolkit.
set(toolkit_hints ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH)
find_program(CUMATRIX_NVCC nvcc HINTS ${toolkit_hints} PATHS /usr/local/cuda PATH_SUFFIXES bin
  NO_CMAKE_FIND_ROOT_PATH DOC "The compiler of the suite's embedded route")
if(CUMATRIX_NVCC)
  file(REAL_PATH "${CUMATRIX_NVCC}" nvcc)
  get_filename_component(nvcc_toolkit "${nvcc}/../.." ABSOLUTE)
endif()
find_path(CUMATRIX_CUDA_INCLUDE cudaTypedefs.h HINTS ${nvcc_toolkit} ${toolkit_hints} PATHS /usr/local/cuda
  PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include  # The last two are conda's.
  NO_CMAKE_FIND_ROOT_PATH DOC "The folder of CUDA 13's cuda.h")
set(cuda_13 "")
if(CUMATRIX_CUDA_INCLUDE)
  file(STRINGS "${CUMATRIX_CUDA_INCLUDE}/cuda.h" cuda_13 REGEX "^#define CUDA_VERSION 1[3-9]")
endif()
if(NOT cuda_13)
  message(WARNING "Found no CUDA Toolkit 13 or later: cumatrix-suite is left out, and cumatrix can plan but "
                  "not run the suite. Set CUDA_HOME to build it.")
  return()
endif()

add_subdirectory("${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_BINARY_DIR}/kernels")

cumatrix_layer(suite USES judge LIBRARIES cumatrix_kernels CLI11::CLI11 Threads::Threads)
target_include_directories(cumatrix_suite SYSTEM PUBLIC "${CUMATRIX_CUDA_INCLUDE}")

# The host models set the pace of a GPU job, so they are optimised in every kind of build.
if(NOT MSVC AND NOT CMAKE_BUILD_TYPE MATCHES "^Rel")
  file(GLOB_RECURSE models CONFIGURE_DEPENDS *_model.cpp *_cases.cpp batch.cpp rig.cpp copy.cpp random.cpp)
  set_source_files_properties(${models} PROPERTIES COMPILE_OPTIONS -O2)
endif()

add_executable(cumatrix-suite main.cpp)
target_link_libraries(cumatrix-suite PRIVATE cumatrix_suite)
