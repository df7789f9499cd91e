#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/files.hpp"
#include "cumatrix/packaging/requirement.hpp"

// Requirements as projects keep them. Each function throws InputError with every fault that it finds.
namespace cumatrix::config {

struct RequirementLine {
  Requirement requirement;
  Location location;
  std::vector<std::string> hashes;            ///< The SHA-256 of each file that will do; empty for any.
  std::map<std::string, std::string> wheels;  ///< Of a lock, which says whose each hash is: by file name.
};

/// A file in pip's format, with those that it includes.
struct RequirementsFile {
  std::vector<RequirementLine> requirements;
  std::vector<RequirementLine> constraints;  ///< From the files that -c names.
};
RequirementsFile load_requirements(const Path& path, const Location& named_at);

/// By its name: uv.lock, pylock.toml or the like.
bool is_lock_file(const Path& path);

/// A uv.lock or a pylock.toml.
struct Lock {
  /// A `name==version` or `name @ url` for each package that is no folder. A name may have several, which
  /// their markers do not always tell apart.
  std::vector<RequirementLine> pins;
  SpecifierSet requires_python;
  Location python_location;
  std::vector<Marker> environments;  ///< It was made for those in which one holds; empty for all.
  Location environments_location;
};
Lock parse_lock(const std::string& file, std::string_view text);

/// Throws InputError at `named_at` if there is no such file.
std::string read_named_file(const Path& path, const Location& named_at);

}  // namespace cumatrix::config
