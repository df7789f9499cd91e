cumatrix_layer(model USES packaging)
target_link_libraries(cumatrix_model PUBLIC nlohmann_json::nlohmann_json)
cumatrix_embed(cumatrix_model hardware_facts "${PROJECT_SOURCE_DIR}/data/hardware.json")
