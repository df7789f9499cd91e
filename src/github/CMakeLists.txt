cumatrix_layer(github USES model)
