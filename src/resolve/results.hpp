#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "cumatrix/resolve/outcome.hpp"
#include "resolve/project_table.hpp"
#include "resolve/search.hpp"

// From what a search ends with to what its caller gets. None of these asks the provider for a page or a file.
namespace cumatrix::resolve {

Solution make_solution(ProjectTable& table, const Selection& selection);
Conflict make_conflict(ProjectTable& table, const Refutation& refutation);

/// `requirements` are those on the project, `taken` is its release in the solution, and `unmet` are the
/// dependencies of other releases that the outcome does not meet.
std::vector<ReleaseChoice> release_choices(ProjectTable& table, Project& project,
                                           const std::vector<const Requirement*>& requirements,
                                           std::optional<std::size_t> taken,
                                           const std::vector<const Fact*>& unmet);

}  // namespace cumatrix::resolve
