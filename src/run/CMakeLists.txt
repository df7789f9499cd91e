cumatrix_layer(run USES judge checks index github LIBRARIES PkgConfig::archive LibXml2::LibXml2 PkgConfig::zip ZLIB::ZLIB)
target_compile_definitions(cumatrix_run PRIVATE CUMATRIX_VERSION="${PROJECT_VERSION}")

# Python runs a zip archive as it is, so the whole probe travels as one file.
set(probe_folder "${PROJECT_SOURCE_DIR}/python")
set(probe_archive "${CMAKE_CURRENT_BINARY_DIR}/probe.zip")
file(GLOB_RECURSE probe_files CONFIGURE_DEPENDS RELATIVE "${probe_folder}" "${probe_folder}/*.py" "${probe_folder}/*.cu")
list(TRANSFORM probe_files PREPEND "${probe_folder}/" OUTPUT_VARIABLE probe_paths)
add_custom_command(OUTPUT "${probe_archive}"
  COMMAND "${CMAKE_COMMAND}" -E tar cf "${probe_archive}" --format=zip --mtime=2000-01-01 -- ${probe_files}
  WORKING_DIRECTORY "${probe_folder}" DEPENDS ${probe_paths} COMMENT "Packing the Python probe" VERBATIM)
cumatrix_embed(cumatrix_run python_probe "${probe_archive}")
