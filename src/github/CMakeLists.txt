cumatrix_layer(github USES base)
