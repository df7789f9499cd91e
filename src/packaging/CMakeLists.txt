cumatrix_layer(packaging USES base)
