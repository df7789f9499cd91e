#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/index/wheel_folder.hpp"
#include "cumatrix/model/build.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::plan {

/// One --wheels [SOURCE=]DIR.
struct WheelsOption {
  std::optional<std::string> source;
  Path folder;

  static WheelsOption split(const std::string& typed);
  /// Throws InputError unless the folder is there.
  static WheelsOption parse(const std::string& typed);
};

/// The folders given by --wheels [SOURCE=]DIR.
class WheelSources {
public:
  /// What a DIR with no SOURCE stands for. If no rule builds an artifact there, it serves every source.
  static constexpr const char* k_main = "main";

  /// What `build` left in a folder of its own.
  struct Made {
    BuildRecord record;
    index::WheelFolder wheels;
  };

  WheelSources() = default;
  /// Throws InputError for an absent folder or a misspelt source.
  WheelSources(const std::vector<std::string>& options, const rules::Rules& rules);

  /// Null if no folder was given for it.
  const index::WheelFolder* folder(const std::string& source) const;
  /// Those in the source's folder, which must have been given.
  const std::vector<Made>& made(const std::string& source) const { return m_made.at(folder(source)); }
  /// Valid while this object lives and stays in place.
  rules::HasWheel has_wheel() const;

private:
  std::map<std::string, index::WheelFolder> m_folders;
  std::map<const index::WheelFolder*, std::vector<Made>> m_made;
  bool m_main_serves_all = false;
};

/// Its wheels of that Artifact::variant.
std::shared_ptr<const Listing> of_variant(const std::shared_ptr<const Listing>& all,
                                          const std::string& variant);

/// The target's best wheel in the newest release that has one; null if none fits.
const DistributionFile* best_wheel(const Listing& listing, const Target& target);

}  // namespace cumatrix::plan
