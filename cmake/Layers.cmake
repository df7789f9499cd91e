set(CUMATRIX_LAYERS base packaging binaries model judge checks rules config matrix index resolve plan gate upkeep github run triage report cli suite)

# cumatrix_layer(<name> USES <layers> LIBRARIES <targets>) makes the library cumatrix_<name> from
# the sources under the current folder, but for main.cpp. A layer may include the layers that it
# USES and those that they use; tests/e2e/test_layers.py holds the sources to that.
function(cumatrix_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    set(sources "${PROJECT_BINARY_DIR}/empty.cpp")
    file(CONFIGURE OUTPUT "${sources}" CONTENT "")
  endif()
  list(TRANSFORM layer_USES PREPEND cumatrix_)
  add_library(cumatrix_${name} STATIC ${sources})
  target_include_directories(cumatrix_${name} PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(cumatrix_${name} PUBLIC ${layer_USES} fmt::fmt PRIVATE ${layer_LIBRARIES})
endfunction()
