# The index of last resort is the one built into this machine's pip, so the sources name no registry.
if(NOT DEFINED CUMATRIX_DEFAULT_INDEX)
  find_package(Python3 QUIET COMPONENTS Interpreter)
  set(url "")
  if(Python3_FOUND)
    execute_process(
      COMMAND "${Python3_EXECUTABLE}" -c "from pip._internal.models.index import PyPI; print(PyPI.simple_url)"
      OUTPUT_VARIABLE url OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT url)
    message(WARNING "Found no pip to ask for its index: cumatrix will need --index-url or pip's settings")
  endif()
  set(CUMATRIX_DEFAULT_INDEX "${url}" CACHE STRING "The index to use when nothing else names one")
endif()
