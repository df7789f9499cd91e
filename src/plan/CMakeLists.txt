cumatrix_layer(plan USES matrix index resolve)
