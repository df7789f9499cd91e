#pragma once

#include <variant>

#include "plan/resolution/cell_provider.hpp"

namespace cumatrix::plan {

SdistChoice sdist_choice(const Cell& cell, const SpecifierSet& limits);

/// The wheels that stand for an artifact or a built dependency in this cell, or why there are none that can.
/// The install's source must have a folder.
std::variant<CellProvider::Built, Finding> built_wheels(Shared& shared, const Cell& cell,
                                                        const Install& install, const Artifact& artifact);

}  // namespace cumatrix::plan
