# Finds the libraries. Layers name them by the targets in the comments.
find_package(Threads REQUIRED)                     # Threads::Threads
if(CUMATRIX_KIT)
  include("${CMAKE_CURRENT_LIST_DIR}/cross/Libraries.cmake")
  return()
endif()

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)                         # fmt::fmt
find_package(nlohmann_json REQUIRED)               # nlohmann_json::nlohmann_json
find_package(CLI11 REQUIRED)                       # CLI11::CLI11
find_package(tomlplusplus REQUIRED)                # tomlplusplus::tomlplusplus
find_package(simdjson REQUIRED)                    # simdjson::simdjson
find_package(CURL REQUIRED)                        # CURL::libcurl
find_package(LibXml2 REQUIRED)                     # LibXml2::LibXml2
find_package(ZLIB REQUIRED)                        # ZLIB::ZLIB
if(NOT WIN32)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto) # OpenSSL::Crypto
endif()
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)  # PkgConfig::yaml
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)  # PkgConfig::archive
pkg_check_modules(uv REQUIRED IMPORTED_TARGET libuv)       # PkgConfig::uv
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)     # PkgConfig::zip
