cumatrix_layer(gate USES plan)
cumatrix_embed(cumatrix_gate classifiers "${PROJECT_SOURCE_DIR}/data/classifiers.txt")
cumatrix_embed(cumatrix_gate licenses "${PROJECT_SOURCE_DIR}/data/licenses.txt")
