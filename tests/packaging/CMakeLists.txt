# tests/e2e/test_packaging.py holds this program's answers against Python's packaging.
add_executable(packaging_answers answers.cpp)
target_link_libraries(packaging_answers PRIVATE cumatrix_packaging)
add_dependencies(packaging_tests packaging_answers)
