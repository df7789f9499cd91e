cumatrix_layer(index USES packaging LIBRARIES simdjson::simdjson LibXml2::LibXml2 PkgConfig::zip nlohmann_json::nlohmann_json)
target_compile_definitions(cumatrix_index PRIVATE CUMATRIX_VERSION="${PROJECT_VERSION}"
  CUMATRIX_DEFAULT_INDEX="${CUMATRIX_DEFAULT_INDEX}")

# See curl.hpp. The loader must find the library by its name alone, so it must be the system's.
get_filename_component(curl_folder "${CURL_LIBRARY_RELEASE}" DIRECTORY)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CURL_LIBRARY_RELEASE MATCHES "/libcurl\\.so$"
   AND curl_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  target_compile_definitions(cumatrix_index PRIVATE CUMATRIX_CURL_FILE="libcurl.so.4")
  target_include_directories(cumatrix_index SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
else()
  target_link_libraries(cumatrix_index PRIVATE CURL::libcurl)
endif()
