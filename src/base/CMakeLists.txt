cumatrix_layer(base LIBRARIES PkgConfig::uv OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
