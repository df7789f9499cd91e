# cumatrix_embed(<target> <name> <file>) compiles the bytes of <file>, which may be generated in the
# same directory, into <target>. Reach them by declaring
#
#   namespace cumatrix::embedded { std::string_view name(); }
#
# A NUL follows the bytes, and they are aligned for the driver's module loader.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" hex HEX)
  string(REGEX REPLACE "................................................................" "\\0\n" hex "${hex}")
  string(REGEX REPLACE "[0-9a-f][0-9a-f]" "0x\\0," bytes "${hex}")
  file(WRITE "${OUTPUT}" "#include <string_view>
namespace cumatrix::embedded {
std::string_view ${NAME}() {
  alignas(16) static const unsigned char bytes[] = {\n${bytes}0};
  return {reinterpret_cast<const char*>(bytes), sizeof bytes - 1};
}
}
")
  return()
endif()

function(cumatrix_embed target name file)
  get_filename_component(input "${file}" ABSOLUTE)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded_${name}.cpp")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DNAME=${name}" "-DINPUT=${input}" "-DOUTPUT=${output}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS "${input}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    COMMENT "Embedding ${name}" VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
