target_link_libraries(index_tests PRIVATE PkgConfig::zip)
