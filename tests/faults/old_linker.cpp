// An nvJitLink that is older than the NVRTC beside it, as when a wheel of another CUDA comes first.

#include <cstdlib>
#include <fstream>

// NOLINTNEXTLINE(readability-identifier-naming): the library's own name for it.
extern "C" int nvJitLinkVersion(unsigned* major, unsigned* minor) {
  if (const char* log = std::getenv("CUMATRIX_FAULT_LOG"))
    std::ofstream(log, std::ios::app) << "old_linker\n";
  *major = 12;
  *minor = 2;
  return 0;
}
