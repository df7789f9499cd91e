#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/version.hpp"

namespace cumatrix {

/// The three tag fields of a file name, in lower case. The wheel has every combination of them.
struct WheelTags {
  std::vector<std::string> pythons;
  std::vector<std::string> abis;
  std::vector<std::string> platforms;

  /// From "cp311-abi3-manylinux_2_24_x86_64.manylinux_2_28_x86_64".
  static std::optional<WheelTags> parse(std::string_view text);
  std::string to_string() const;
  bool operator==(const WheelTags&) const = default;
};

/// Decides between wheels that fit equally well. No tag at all is the lowest.
struct BuildTag {
  std::optional<std::uint64_t> number;
  std::string suffix;

  /// From "", "1" or "2abc".
  static std::optional<BuildTag> parse(std::string_view text);
  auto operator<=>(const BuildTag&) const = default;
};

/// `name-version[-build]-python-abi-platform.whl`.
struct WheelName {
  std::string name;  ///< Normalised.
  Version version;
  BuildTag build;
  WheelTags tags;

  static std::optional<WheelName> parse(std::string_view filename);
};

/// Whether a wheel whose metadata has the version `own` got `named` by a label that was added to its file's
/// name, after any that it had.
bool is_relabelled(const Version& own, const Version& named);

/// A wheel's file name cut into fields that are not yet checked, for callers that parse each
/// distinct field once. It points into the file name.
struct WheelNameFields {
  std::string_view name;
  std::string_view version;
  std::string_view build;
  std::string_view tags;

  static std::optional<WheelNameFields> split(std::string_view filename);
};

}  // namespace cumatrix
