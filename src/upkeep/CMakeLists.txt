cumatrix_layer(upkeep USES plan)
