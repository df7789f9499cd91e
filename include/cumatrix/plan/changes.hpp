#pragma once

#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"
#include "cumatrix/index/wheel_folder.hpp"
#include "cumatrix/model/plan.hpp"

namespace cumatrix::plan {

/// What git says has changed since this branch left `ref`, committed or not, relative to the working
/// directory. An untracked file counts only in a package below the root. Throws InputError if git cannot
/// tell.
std::vector<std::string> changed_paths(const config::Project& project, const std::string& ref);

/// Moves the cells and steps that none of the paths can affect to the plan's `left_out`. A step that
/// comes before a kept one still installs.
void keep_affected(const config::Project& project, const std::vector<std::string>& paths,
                   const index::WheelFolder* built, Plan& listed);

}  // namespace cumatrix::plan
