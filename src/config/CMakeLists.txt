cumatrix_layer(config USES rules LIBRARIES PkgConfig::yaml tomlplusplus::tomlplusplus)
