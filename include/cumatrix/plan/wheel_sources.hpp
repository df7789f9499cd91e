#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/index/wheel_folder.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::plan {

/// One --wheels [SOURCE=]DIR.
struct WheelsOption {
  std::optional<std::string> source;
  Path folder;

  /// Throws InputError unless the folder is there.
  static WheelsOption parse(const std::string& typed);
};

/// The folders given by --wheels [SOURCE=]DIR.
class WheelSources {
public:
  /// What a DIR with no SOURCE stands for. If no rule builds an artifact there, it serves every source.
  static constexpr const char* k_main = "main";

  WheelSources() = default;
  /// Throws InputError for an absent folder or a misspelt source.
  WheelSources(const std::vector<std::string>& options, const rules::Rules& rules);

  /// Null if no folder was given for it.
  const index::WheelFolder* folder(const std::string& source) const;
  /// Valid while this object lives and stays in place.
  rules::HasWheel has_wheel() const;

private:
  std::map<std::string, index::WheelFolder> m_folders;
  bool m_main_serves_all = false;
};

/// The target's best wheel in the newest release that has one; null if none fits.
const DistributionFile* best_wheel(const Listing& listing, const Target& target);

}  // namespace cumatrix::plan
