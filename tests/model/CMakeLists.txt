# Names the checks that the fake suite of tests/e2e/support/machine.py reports, with no CUDA Toolkit needed.
add_executable(native_checks native_checks.cpp)
target_link_libraries(native_checks PRIVATE cumatrix_model)
add_dependencies(model_tests native_checks)
