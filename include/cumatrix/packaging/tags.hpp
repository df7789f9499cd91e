#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "cumatrix/base/os_arch.hpp"
#include "cumatrix/packaging/wheel_name.hpp"

namespace cumatrix {

/// As Linux and its wheel tags spell it: "x86_64" or "aarch64".
std::string linux_name(Arch arch);

/// A CPython on a platform.
struct TagTarget {
  int python_major = 3;
  int python_minor = 0;
  bool free_threaded = false;
  Os os = Os::linux;
  Arch arch = Arch::amd64;
  int glibc_major = 2;
  int glibc_minor = 28;

  auto operator<=>(const TagTarget&) const = default;
};

/// The wheel tags that a target takes, best first. Cheap to build: tags are judged by rule, not listed.
class TagSet {
public:
  explicit TagSet(TagTarget target);

  /// The rank of the wheel's best tag, where lower is better; nothing when it does not fit.
  std::optional<int> rank(const WheelTags& tags) const;
  std::optional<int> rank(const WheelName& wheel) const { return rank(wheel.tags); }

  /// Whether its Python and ABI would do, on whatever platform.
  bool fits_python(const WheelTags& tags) const;
  /// Whether its platform would do, for whatever Python.
  bool fits_platform(const WheelTags& tags) const;

  const TagTarget& target() const { return m_target; }
  /// The target's own ABI tag: "cp315", "cp315t".
  const std::string& abi() const { return m_abi; }
  /// The target's own platform tag: "manylinux_2_28_x86_64", "win_arm64".
  const std::string& platform() const { return m_platform; }

private:
  std::optional<int> python_rank(std::string_view python, std::string_view abi) const;
  std::optional<int> platform_rank(std::string_view platform) const;

  TagTarget m_target;
  std::string m_abi;
  std::string m_platform;
};

}  // namespace cumatrix
