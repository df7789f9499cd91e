cumatrix_layer(config USES checks rules LIBRARIES PkgConfig::yaml tomlplusplus::tomlplusplus)
