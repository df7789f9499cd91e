cumatrix_layer(rules USES model)
