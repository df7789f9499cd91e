cumatrix_layer(binaries USES base LIBRARIES ZLIB::ZLIB Threads::Threads)
