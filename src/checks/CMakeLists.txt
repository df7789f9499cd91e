cumatrix_layer(checks USES model binaries)
