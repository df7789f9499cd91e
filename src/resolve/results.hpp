#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cumatrix/resolve/outcome.hpp"
#include "resolve/catalog.hpp"
#include "resolve/search.hpp"

// From what a search ends with to what its caller gets. None of these asks the provider for a page or a file.
namespace cumatrix::resolve {

Solution make_solution(Catalog& catalog, const Selection& selection);
Conflict make_conflict(Catalog& catalog, const Refutation& refutation);

/// `requirements` are those on the project, `taken` is its release in the solution, and `unmet` are the
/// dependencies of other releases that the outcome does not meet.
std::vector<ReleaseVerdict> judge_releases(Catalog& catalog, Project& project,
                                           const std::vector<const Requirement*>& requirements,
                                           std::optional<std::size_t> taken,
                                           const std::vector<const Fact*>& unmet);

}  // namespace cumatrix::resolve
