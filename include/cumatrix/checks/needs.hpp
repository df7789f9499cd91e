#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/metadata.hpp"

namespace cumatrix::checks {

/// Who asks for what, in one environment.
struct Needs {
  /// Of one package, on the cell's target. The pointers are into `metadata`.
  struct Of {
    std::shared_ptr<const CoreMetadata> metadata;
    std::vector<const Requirement*> always;
    std::vector<const Requirement*> for_extras;  ///< For those that some step asked for.

    std::vector<const Requirement*> all() const;
  };

  std::vector<std::string> asked;  ///< The packages that the rules or the options name.
  std::map<std::string, Of> of;    ///< Lacks a package that was installed without its dependencies.

  /// Keeps the extras of earlier steps, unless the package has other metadata now.
  void add(const std::string& name, const std::shared_ptr<const CoreMetadata>& metadata,
           const std::vector<std::string>& extras, const MarkerEnvironment& environment);
  bool is_asked(std::string_view name) const;
  /// What that package needs under no extra.
  std::vector<const Requirement*> always(const std::string& name) const;
};

}  // namespace cumatrix::checks
