cumatrix_layer(suite USES model)
