# Embeds each kernels/NAME.cu, and its device-only image, in cumatrix_kernels.
#
# A file's first line names the GPUs that it is for: "// targets: 90+", or "90a+" if it needs
# architecture-specific instructions. It is compiled to PTX once, for the oldest of them, and that PTX is
# assembled for each, so a file cannot vary by __CUDA_ARCH__.
set(CUMATRIX_KERNEL_IMAGES "" CACHE PATH "Take the GPU images from this folder (kernels/ of another build)")

set(image_version 0)
if(CUMATRIX_KERNEL_IMAGES)
  file(STRINGS "${CUMATRIX_KERNEL_IMAGES}/version.txt" image_version)
elseif(CUMATRIX_NVCC)
  execute_process(COMMAND "${CUMATRIX_NVCC}" --list-gpu-code OUTPUT_VARIABLE known_targets)
  execute_process(COMMAND "${CUMATRIX_NVCC}" --version OUTPUT_VARIABLE banner)
  string(REGEX MATCH "release ([0-9]+)\\.([0-9]+)" banner "${banner}")
  math(EXPR image_version "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10")
  file(CONFIGURE OUTPUT version.txt CONTENT "${image_version}\n")
else()
  message(WARNING "Found no nvcc: cumatrix-suite is built without its embedded route")
endif()

# A cubin also serves the later capabilities of its major version, as does an "f" one.
function(gencode_options result min_sm arch_specific)
  set(options "")
  set(codes "")
  foreach(sm 75 80 90 100 110 120)
    if(sm LESS min_sm OR NOT known_targets MATCHES "sm_${sm}\n")
      continue()
    elseif(NOT arch_specific)
      list(APPEND codes ${sm})
    elseif(sm EQUAL 90)
      list(APPEND options "-gencode=arch=compute_90a,code=sm_90a")
    else()
      list(APPEND options "-gencode=arch=compute_${sm}f,code=sm_${sm}f")
    endif()
  endforeach()
  if(codes)
    list(GET codes 0 oldest)
    list(JOIN codes ",sm_" real)
    set(options "-gencode=arch=compute_${oldest},code=[compute_${oldest},sm_${real}]")
  endif()
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

add_library(cumatrix_kernels OBJECT "${CMAKE_CURRENT_BINARY_DIR}/units.cpp")
target_include_directories(cumatrix_kernels PRIVATE "${PROJECT_SOURCE_DIR}/src")

set(declarations "")
set(units "")
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  file(STRINGS "${source}" first_line LIMIT_COUNT 1)
  if(NOT first_line MATCHES "^// targets: ([0-9]+)(a?)\\+")
    message(FATAL_ERROR "${source} must start with a line such as '// targets: 70+'")
  endif()
  set(min_sm ${CMAKE_MATCH_1})
  set(arch_specific false)
  if(CMAKE_MATCH_2)
    set(arch_specific true)
  endif()

  cumatrix_embed(cumatrix_kernels ${name}_source "${source}")
  string(APPEND declarations "std::string_view ${name}_source();\n")
  set(image "{}")
  if(image_version)
    if(CUMATRIX_KERNEL_IMAGES)
      set(fatbin "${CUMATRIX_KERNEL_IMAGES}/${name}.fatbin")
    else()
      set(fatbin "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin")
      gencode_options(gencode ${min_sm} ${arch_specific})
      # Drivers before 550 cannot read a compressed image. The relative name keeps paths out of it.
      add_custom_command(OUTPUT "${fatbin}"
        COMMAND "${CUMATRIX_NVCC}" -fatbin -std=c++17 --no-compress ${gencode}
                -Xptxas=--suppress-async-bulk-multicast-advisory-warning -o "${fatbin}" ${name}.cu
        DEPENDS "${source}" WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        COMMENT "Compiling kernels/${name}.cu" VERBATIM)
    endif()
    cumatrix_embed(cumatrix_kernels ${name}_image "${fatbin}")
    list(APPEND fatbins "${fatbin}")
    string(APPEND declarations "std::string_view ${name}_image();\n")
    set(image "embedded::${name}_image()")
  endif()
  string(APPEND units "      {\"${name}\", ${min_sm}, ${arch_specific}, embedded::${name}_source(), ${image}},\n")
endforeach()
configure_file(units.cpp.in units.cpp @ONLY)

# The images alone, for builds for other hosts to take.
add_custom_target(kernel_images DEPENDS ${fatbins})
add_dependencies(cumatrix_kernels kernel_images)
