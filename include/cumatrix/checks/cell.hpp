#pragma once

#include <map>
#include <optional>

#include "cumatrix/checks/finding.hpp"
#include "cumatrix/checks/needs.hpp"
#include "cumatrix/model/package_facts.hpp"

namespace cumatrix::checks {

struct ResolvedStep {
  std::vector<Package> changes;
  std::vector<Package> environment;  ///< After this step, by name.
  Needs needs;
};

/// What the resolver gave. Cells that ask for the same share one.
struct Resolved {
  std::vector<ResolvedStep> steps;  ///< Fewer than the cell's if a problem ended it.
  std::optional<Finding> problem;
  Findings remarks;  ///< On the steps that did resolve.
};

/// What else the planner knows of one cell.
struct CellFacts {
  bool pending = false;  ///< An artifact is still to be built.
  /// By step id: each NAME of a {resolved.NAME} that is not installed by then.
  std::map<std::string, std::vector<std::string>> unfilled;
  /// By artifact: the versions in its wheel folder that fit the cell.
  std::map<std::string, std::vector<std::string>> built_versions;
};

/// May this cell run? The verdict is before waivers, and has no digest.
Verdict check_cell(const Cell& cell, const Resolved& resolved, const CellFacts& facts,
                   const HardwareFacts& hardware, const PackageFacts& packages);

}  // namespace cumatrix::checks
