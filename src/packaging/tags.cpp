#include "cumatrix/packaging/tags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

// A rank is python_rank * k_tag_span + platform_rank, and every `any` wheel comes after those.
constexpr int k_tag_span = 1 << 10;
constexpr int k_any_platform = k_tag_span - 1;
constexpr int k_plain_linux = k_tag_span - 2;
constexpr int k_first_generic_python = k_tag_span / 2;

/// A number below 100 as tags spell it, with no leading zero.
std::optional<int> tag_number(std::string_view digits) {
  const auto number = scan::to_number(digits);
  if (!number || *number >= 100 || (digits.size() > 1 && digits[0] == '0')) return std::nullopt;
  return static_cast<int>(*number);
}

/// The 17 of manylinux_2_17 and of its older name, manylinux2014.
std::optional<int> glibc_minor_of(std::string_view family, const TagTarget& target) {
  scan::Cursor cursor{family};
  if (cursor.take("manylinux_2_")) return tag_number(cursor.rest);
  if (family == "manylinux2014") return 17;
  if (target.arch != Arch::amd64) return std::nullopt;
  if (family == "manylinux2010") return 12;
  if (family == "manylinux1") return 5;
  return std::nullopt;
}

}  // namespace

std::string linux_name(Arch arch) {
  return arch == Arch::arm64 ? "aarch64" : "x86_64";
}

TagSet::TagSet(TagTarget target)
    : m_target(target),
      m_abi(fmt::format("cp{}{}{}", m_target.python_major, m_target.python_minor,
                        m_target.free_threaded ? "t" : "")) {
  if (m_target.os == Os::windows) {
    m_platform = m_target.arch == Arch::arm64 ? "win_arm64" : "win_amd64";
  } else {
    m_platform = fmt::format("manylinux_{}_{}_{}", m_target.glibc_major, m_target.glibc_minor,
                             linux_name(m_target.arch));
  }
}

std::optional<int> TagSet::python_rank(std::string_view python, std::string_view abi) const {
  const bool cpython = python.starts_with("cp");
  if (!cpython && !python.starts_with("py")) return std::nullopt;
  if (python.size() < 3 || python[2] - '0' != m_target.python_major) return std::nullopt;
  // The order is py312, py3, py311, py310 and so on.
  if (!cpython && python.size() == 3 && abi == "none") return k_first_generic_python + 1;
  const auto minor = tag_number(python.substr(3));
  if (!minor || *minor > m_target.python_minor) return std::nullopt;
  const int age = std::min(m_target.python_minor - *minor, 100);
  if (!cpython) return abi == "none" ? std::optional(k_first_generic_python + 2 * age) : std::nullopt;
  // The order is the exact ABI, the stable ABI, no ABI, then the stable ABIs of older Pythons.
  if (abi == (m_target.free_threaded ? "abi3t" : "abi3") && *minor >= 2) return 1 + 2 * age;
  if (age == 0 && abi == m_abi) return 0;
  if (age == 0 && abi == "none") return 2;
  return std::nullopt;
}

std::optional<int> TagSet::platform_rank(std::string_view platform) const {
  if (platform == "any") return k_any_platform;
  if (m_target.os == Os::windows) return platform == m_platform ? std::optional(0) : std::nullopt;
  const auto arch = linux_name(m_target.arch);
  if (!platform.ends_with(arch)) return std::nullopt;
  platform.remove_suffix(arch.size());
  if (!platform.ends_with('_')) return std::nullopt;
  platform.remove_suffix(1);
  if (platform == "linux") return k_plain_linux;
  const auto minor = glibc_minor_of(platform, m_target);
  const int oldest = m_target.arch == Arch::amd64 ? 5 : 17;
  if (!minor || *minor < oldest ||
      std::pair(2, *minor) > std::pair(m_target.glibc_major, m_target.glibc_minor)) {
    return std::nullopt;
  }
  return 2 * (100 - *minor) + (platform.starts_with("manylinux_") ? 0 : 1);
}

std::optional<int> TagSet::rank(const WheelTags& tags) const {
  std::optional<int> best;
  for (const std::string& python : tags.pythons) {
    for (const std::string& abi : tags.abis) {
      const auto major = python_rank(python, abi);
      if (!major) continue;
      for (const std::string& platform : tags.platforms) {
        const auto minor = platform_rank(platform);
        if (!minor || (*minor == k_any_platform && abi != "none")) continue;
        const int rank = (*major + (*minor == k_any_platform ? k_tag_span : 0)) * k_tag_span + *minor;
        if (!best || rank < *best) best = rank;
      }
    }
  }
  return best;
}

bool TagSet::fits_python(const WheelTags& tags) const {
  return std::any_of(tags.pythons.begin(), tags.pythons.end(), [&](const std::string& python) {
    return std::any_of(tags.abis.begin(), tags.abis.end(),
                       [&](const std::string& abi) { return python_rank(python, abi).has_value(); });
  });
}

bool TagSet::fits_platform(const WheelTags& tags) const {
  return std::any_of(tags.platforms.begin(), tags.platforms.end(),
                     [&](const std::string& platform) { return platform_rank(platform).has_value(); });
}

}  // namespace cumatrix
