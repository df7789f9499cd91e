#pragma once

#include <optional>
#include <string_view>

#include "cumatrix/checks/stack.hpp"

namespace cumatrix::checks {

/// One environment, and what its packages' names and versions say of CUDA.
struct CudaStack {
  const Declared& declared;
  const Row& row;
  const std::vector<Package>& packages;
  const Needs& needs;
  const PackageFacts& facts;
  std::optional<CudaVersion> cuda = CudaVersion::parse(declared.cuda);

  /// The real release of that name, with any CUDA suffix; null if there is none.
  const Package* find(std::string_view name) const;
  /// Whether it is one of the toolkit's libraries, named with no suffix.
  bool is_component(std::string_view name) const;
  bool is_placeholder(const Package& package) const;
  /// The CUDA major that it is built for, if that shows.
  std::optional<int> major_of(const Package& package) const;
};

inline Version version_of(const Package& package) {
  return Version::parse(package.version).value_or(Version());
}

inline std::string named(const Package& package) {
  return package.name + " " + package.version;
}

void check_torch(const CudaStack& stack, Findings& found);

}  // namespace cumatrix::checks
