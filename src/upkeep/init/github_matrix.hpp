#pragma once

#include <optional>

#include "cumatrix/config/yaml.hpp"
#include "cumatrix/model/row.hpp"
#include "upkeep/init/writing.hpp"

namespace cumatrix::upkeep {

/// The jobs of a workflow's `strategy.matrix`, as GitHub makes them. Keys are in lower case, and those of a
/// nested map are joined by dots. A part that is an expression is noted, and then gives no job.
std::vector<KeyValues> github_combinations(const config::Document& workflow, const config::Node& matrix,
                                           Notes& notes);

/// The text with each `${{ }}` filled in from `context`, whose keys are such as "matrix.os". Nothing if one
/// is more than values of `matrix` or `env`, quoted texts and `||`.
std::optional<std::string> fill_expressions(const std::string& text, const KeyValues& context);

}  // namespace cumatrix::upkeep
