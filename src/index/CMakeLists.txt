cumatrix_layer(index USES packaging binaries LIBRARIES CURL::libcurl simdjson::simdjson LibXml2::LibXml2 PkgConfig::zip nlohmann_json::nlohmann_json)
target_compile_definitions(cumatrix_index PRIVATE CUMATRIX_VERSION="${PROJECT_VERSION}"
  CUMATRIX_DEFAULT_INDEX="${CUMATRIX_DEFAULT_INDEX}")
