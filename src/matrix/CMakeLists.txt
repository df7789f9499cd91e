cumatrix_layer(matrix USES config)
