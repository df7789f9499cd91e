#include "cumatrix/model/target_markers.hpp"

#include <fmt/format.h>

#include "cumatrix/packaging/tags.hpp"

namespace cumatrix {

MarkerEnvironment markers_of(const Target& target) {
  const bool windows = target.platform.os == Os::windows;
  const auto series = fmt::format("{}.{}", target.python.major, target.python.minor);
  const auto full = fmt::format("{}.{}", series, target.python.patch.value_or(0));
  const char* windows_machine = target.platform.arch == Arch::arm64 ? "ARM64" : "AMD64";
  return {.implementation_name = "cpython",
          .implementation_version = full,
          .os_name = windows ? "nt" : "posix",
          .platform_machine = windows ? windows_machine : linux_name(target.platform.arch),
          .platform_python_implementation = "CPython",
          .platform_system = windows ? "Windows" : "Linux",
          .python_full_version = full,
          .python_version = series,
          .sys_platform = windows ? "win32" : "linux"};
}

}  // namespace cumatrix
