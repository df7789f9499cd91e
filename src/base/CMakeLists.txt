cumatrix_layer(base LIBRARIES PkgConfig::uv Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(cumatrix_base PUBLIC nlohmann_json::nlohmann_json)

get_target_property(sources cumatrix_base SOURCES)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/base/posix/")
  target_link_libraries(cumatrix_base PRIVATE bcrypt shell32)
  target_compile_definitions(cumatrix_base PUBLIC NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS)
  # Our limits on nesting assume the 8 MiB of stack that other hosts give.
  target_link_options(cumatrix_base INTERFACE "$<IF:$<BOOL:${MSVC}>,/STACK:8388608,LINKER:--stack$<COMMA>8388608>")
  # Every program gets the manifest.
  set(manifest "${CMAKE_CURRENT_SOURCE_DIR}/windows/program.$<IF:$<BOOL:${MSVC}>,manifest,rc>")
  target_sources(cumatrix_base INTERFACE "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${manifest}>")
else()
  list(FILTER sources EXCLUDE REGEX "/base/windows/")
  target_link_libraries(cumatrix_base PRIVATE OpenSSL::Crypto)
endif()
set_target_properties(cumatrix_base PROPERTIES SOURCES "${sources}")
