cumatrix_layer(triage USES plan run)
