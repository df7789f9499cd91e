#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/files.hpp"
#include "cumatrix/packaging/requirement.hpp"

namespace cumatrix::config {

/// What a pyproject.toml says without running its build backend. Names are normalised.
struct Pyproject {
  struct Dependency {
    Requirement requirement;
    Location location;
  };
  using Dependencies = std::vector<Dependency>;

  std::string file;
  std::string name;                ///< Empty without a [project] table.
  std::optional<Version> version;  ///< Absent if dynamic.
  SpecifierSet requires_python;
  /// False if the backend computes the dependencies or extras, so that those below are not all.
  bool is_static = false;
  Dependencies dependencies;
  Dependencies build_dependencies;
  std::map<std::string, Dependencies> extras;
  /// PEP 735, with the groups that it includes. Its faults count only if it is used.
  struct Group {
    Dependencies members;
    std::vector<Diagnostic> faults;
  };
  std::map<std::string, Group> groups;

  /// Throws InputError at `asked_at`, with the likely name, if there is no such group; and for a
  /// group that has faults.
  const Dependencies& group(std::string_view group_name, const Location& asked_at) const;
};

/// These throw InputError with every fault in the file, but for those of its groups.
Pyproject parse_pyproject(const std::string& file, std::string_view text);
Pyproject load_pyproject(const Path& path);

}  // namespace cumatrix::config
