target_compile_definitions(suite_tests PRIVATE "MACHINES_FILE=\"${CMAKE_CURRENT_SOURCE_DIR}/machines.json\"")
