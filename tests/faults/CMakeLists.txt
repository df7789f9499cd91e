# The driver shim of scripts/prove-suite. It is for tests alone, and is never installed.
set(out "${PROJECT_BINARY_DIR}/faults")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${out}")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# With no path to the mock built in, the shim cannot take it for the driver.
set(CMAKE_SKIP_BUILD_RPATH ON)
include_directories(SYSTEM "${CUMATRIX_CUDA_INCLUDE}")
# The tests also load these libraries into Python, which has no sanitizer runtime.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)

add_library(mock_driver SHARED mock_driver.cpp)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda-real LIBRARY_OUTPUT_DIRECTORY "${out}/mock")
target_link_options(mock_driver PRIVATE LINKER:-Bsymbolic)

file(GLOB faults CONFIGURE_DEPENDS *_faults.cpp)
add_library(fault_objects OBJECT shim.cpp ${faults})
target_link_libraries(fault_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_executable(list-faults list.cpp)
target_link_libraries(list-faults PRIVATE fault_objects)

add_library(driver_shim SHARED)
set_target_properties(driver_shim PROPERTIES PREFIX "" OUTPUT_NAME libcuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${out}")
target_link_libraries(driver_shim PRIVATE fault_objects mock_driver)
target_link_options(driver_shim PRIVATE LINKER:--no-as-needed,-Bsymbolic,--no-undefined)

add_library(old_linker SHARED old_linker.cpp)
set_target_properties(old_linker PROPERTIES OUTPUT_NAME nvJitLink SUFFIX .so.12 LIBRARY_OUTPUT_DIRECTORY "${out}")

add_dependencies(driver_shim list-faults old_linker)
