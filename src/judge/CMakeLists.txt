cumatrix_layer(judge USES model)
