target_link_libraries(plan_tests PRIVATE PkgConfig::zip)
