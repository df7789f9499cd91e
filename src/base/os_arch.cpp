#include "cumatrix/base/os_arch.hpp"

#include <array>

namespace cumatrix {

std::string to_string(Os os) {
  return std::array{"linux", "windows", "macos", "other"}.at(static_cast<std::size_t>(os));
}

std::string to_string(Arch arch) {
  return std::array{"amd64", "arm64", "other"}.at(static_cast<std::size_t>(arch));
}

std::optional<Os> parse_os(std::string_view name) {
  return name == "linux" ? Os::linux : name == "windows" ? Os::windows : std::optional<Os>();
}

std::optional<Arch> parse_arch(std::string_view name) {
  return name == "amd64" ? Arch::amd64 : name == "arm64" ? Arch::arm64 : std::optional<Arch>();
}

}  // namespace cumatrix
