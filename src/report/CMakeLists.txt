cumatrix_layer(report USES model github)
