cumatrix_layer(gate USES plan)
