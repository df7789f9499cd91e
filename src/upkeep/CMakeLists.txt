cumatrix_layer(upkeep USES plan)
cumatrix_embed(cumatrix_upkeep starter_workflow "${PROJECT_SOURCE_DIR}/examples/workflows/test.yml")
cumatrix_embed(cumatrix_upkeep starter_action "${PROJECT_SOURCE_DIR}/action.yml")
