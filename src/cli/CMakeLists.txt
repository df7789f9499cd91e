cumatrix_layer(cli USES upkeep run report LIBRARIES CLI11::CLI11)
