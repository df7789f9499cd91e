cumatrix_layer(cli USES gate upkeep triage report LIBRARIES CLI11::CLI11)
target_compile_definitions(cumatrix_cli PRIVATE CUMATRIX_VERSION="${PROJECT_VERSION}")
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(cumatrix main.cpp)
target_link_libraries(cumatrix PRIVATE cumatrix_cli)
