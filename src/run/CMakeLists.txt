cumatrix_layer(run USES model index github)
