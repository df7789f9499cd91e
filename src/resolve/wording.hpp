#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "resolve/project_table.hpp"

// Sentences about one project, and about what exists near to what was wanted of it.
namespace cumatrix::resolve {

/// "1.0", "1.0 to 1.4 and 2.0", "1.0 to 9.1 (14 of them)". Releases are in ascending order.
std::string describe_versions(const Project& project, const std::vector<std::size_t>& releases);
/// "cuda-core[cu12] 1.0 to 1.4", "cuda-core (not built yet)".
std::string describe_releases(const Project& project, const std::vector<std::size_t>& releases,
                              const std::string& extra = {});
/// "cp315 on manylinux_2_28_x86_64".
std::string describe_target(const TagSet& tags);

/// "yanked", with the index's reason in parentheses.
std::string describe_yank(const DistributionFile& file);
/// Why the target cannot take that release or those releases, to follow their name: "has no wheel for ...".
std::string describe_refusal(ProjectTable& table, Project& project, std::size_t release, bool plural = false);

/// What those releases, none of which has a wheel that fits, have in its place.
std::vector<std::string> describe_files(const ProjectTable& table, const Project& project,
                                        const std::vector<std::size_t>& releases);
/// What the project has in place of a release that meets the requirement.
std::vector<std::string> describe_neighbours(const Project& project, const Requirement& requirement);

/// The index at which the version that the requirement names is, or would be. Past the end if it names none.
std::size_t position_of(const Project& project, const Requirement& requirement);

}  // namespace cumatrix::resolve
