# Warnings and language settings for our own code.
if(MSVC)
  add_compile_options(/utf-8 /W3 /permissive- /bigobj /Zc:preprocessor)
else()
  # Designated initialisers leave members at their defaults on purpose, and g++ 12 sees overlaps
  # and bounds faults inside std::string and std::vector that are not there.
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-subobject-linkage>")
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  if(CUMATRIX_WERROR)
    add_compile_options(-Werror)
  endif()
endif()
