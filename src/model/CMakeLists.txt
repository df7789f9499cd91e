cumatrix_layer(model USES packaging)
target_link_libraries(cumatrix_model PUBLIC nlohmann_json::nlohmann_json)
