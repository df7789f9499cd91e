#include "suite/stack/code_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "cumatrix/base/text.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::string_view k_version_directive = ".version ";
constexpr std::array k_tegra_targets{53, 62, 72, 87, 88, 101, 110};

/// The "8.5" of the directive.
std::string_view version_text(std::string_view ptx) {
  const std::size_t directive = ptx.find(k_version_directive);
  if (directive == std::string_view::npos) throw std::invalid_argument("the PTX has no .version");
  const std::string_view rest = ptx.substr(directive + k_version_directive.size());
  return rest.substr(0, rest.find_first_not_of("0123456789."));
}

}  // namespace

int newest_ptx(int driver_cuda) {
  const int major = driver_cuda / 1000;
  const int minor = driver_cuda % 1000 / 10;
  // CUDA 12.6 brought no new PTX, so from there on the 12 series is one behind.
  return (major - 4) * 10 + minor - (major == 12 && minor >= 6 ? 1 : 0);
}

int ptx_version(std::string_view ptx) {
  return static_cast<int>(parse_integer(replace_all(version_text(ptx), ".", "")).value_or(0));
}

std::string with_ptx_version(std::string_view ptx, int version) {
  const std::string_view old = version_text(ptx);
  return std::string(ptx).replace(old.data() - ptx.data(), old.size(),
                                  fmt::format("{}.{}", version / 10, version % 10));
}

std::string ptx_in_fatbin(std::string_view image) {
  const std::size_t start = image.find(k_version_directive);
  if (start == std::string_view::npos) return {};
  return std::string(image.substr(start, image.find('\0', start) - start));
}

int best_target(const std::vector<int>& targets, int sm) {
  int best = 0;
  for (const int target : targets) {
    const bool tegra = std::ranges::count(k_tegra_targets, target) > 0;
    if (target == sm || (target < sm && !tegra)) best = std::max(best, target);
  }
  return best;
}

std::vector<std::uint32_t> model_triangles(std::uint32_t base, unsigned count) {
  std::vector<std::uint32_t> sums;
  for (unsigned row = 0; row < count; ++row) sums.push_back(base += row);
  return sums;
}

}  // namespace cumatrix::suite
