#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/time.hpp"
#include "cumatrix/index/git.hpp"
#include "cumatrix/packaging/distribution.hpp"

namespace cumatrix::index {

struct RecordedProject {
  /// Nothing for a project that was absent. Addresses and sidecar details are not kept.
  std::optional<std::vector<DistributionFile>> files;
  std::map<std::string, std::string> metadata;  ///< CoreMetadata::essentials(), by file name.
};

/// What the indexes said on one day.
struct Recording {
  using Projects = std::map<std::string, RecordedProject, std::less<>>;

  Date date;
  std::map<std::string, Projects> indexes;         ///< By IndexRef::key().
  std::map<std::string, GitSources> repositories;  ///< By "URL@REF PATH...".
  /// Wheels' directories and summaries of their binaries, as WheelReader names and writes them.
  std::map<std::string, std::string> contents;

  /// Throws InputError.
  static Recording load(const Path& path);
  /// JSON with a line for each file, so that a newer recording makes a readable diff.
  std::string to_string() const;
};

}  // namespace cumatrix::index
