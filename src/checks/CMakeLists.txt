cumatrix_layer(checks USES model)
