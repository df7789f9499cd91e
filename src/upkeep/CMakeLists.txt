cumatrix_layer(upkeep USES plan)
cumatrix_embed(cumatrix_upkeep starter_workflow "${PROJECT_SOURCE_DIR}/examples/workflows/test.yml")

set(CUMATRIX_REPOSITORY "$ENV{CUMATRIX_REPOSITORY}" CACHE STRING
  "The owner/name on GitHub that has the releases, for the workflow that init writes")
target_compile_definitions(cumatrix_upkeep PRIVATE CUMATRIX_REPOSITORY="${CUMATRIX_REPOSITORY}")
