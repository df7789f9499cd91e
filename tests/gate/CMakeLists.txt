target_link_libraries(gate_tests PRIVATE PkgConfig::zip)
