cumatrix_layer(model USES packaging)
cumatrix_embed(cumatrix_model hardware_facts "${PROJECT_SOURCE_DIR}/data/hardware.json")
cumatrix_embed(cumatrix_model package_facts "${PROJECT_SOURCE_DIR}/data/packages.json")
