cumatrix_layer(resolve USES packaging)
