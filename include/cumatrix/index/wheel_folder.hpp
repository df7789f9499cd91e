#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/packaging/distribution.hpp"
#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::index {

/// The wheels under a folder, at any depth. Each file's `url` is its path. A project's files are
/// hashed when it is first asked for, and nothing is read twice.
class WheelFolder {
public:
  /// A folder below that has a file of this name is a build's own, and its wheels are left out.
  static constexpr const char* k_build_record = "cumatrix-build.json";

  /// Throws InputError if there is no such folder, or for a .whl file whose name is not a wheel's.
  explicit WheelFolder(const Path& folder);
  /// Several folders as one.
  explicit WheelFolder(const std::vector<Path>& folders);

  /// Normalised and sorted.
  std::vector<std::string> projects() const;
  const std::vector<Path>& build_records() const { return m_build_records; }
  /// Null when it has no wheel of that project. Copies of a wheel count as one; files of one name
  /// that differ are an InputError.
  std::shared_ptr<const Listing> listing(std::string_view name) const;
  /// Has only a `fault` if it cannot be read, which is damage too.
  std::shared_ptr<const CoreMetadata> metadata(const DistributionFile& wheel) const;
  /// Of a wheel with no damage. Nothing if it has no such member.
  static std::optional<std::string> member(const DistributionFile& wheel, const std::string& path);
  /// Unpacks the whole wheel. Gives what would stop an installer, or empty text.
  const std::string& damage(const DistributionFile& wheel) const;

private:
  struct Project {
    std::vector<Path> paths;
    mutable std::shared_ptr<const Listing> listing;
  };

  std::map<std::string, Project, std::less<>> m_projects;
  std::vector<Path> m_build_records;
  mutable std::map<std::string, std::shared_ptr<const CoreMetadata>> m_metadata;
  mutable std::map<std::string, std::string> m_damage;
};

}  // namespace cumatrix::index
