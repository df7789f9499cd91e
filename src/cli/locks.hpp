#pragma once

#include "cli/parser.hpp"
#include "cumatrix/report/output.hpp"
#include "cumatrix/run/one_step.hpp"

namespace cumatrix::cli {

inline bool writes_lock(const report::Output& output) {
  return output.format == report::Format::pylock || output.format == report::Format::requirements;
}

inline void add_lock_step_option(Subcommand& command, std::string& step, const report::Output& output) {
  command.option("--step", "ID", step, "Lock this step's packages; default: the last's");
  command.refuse({"--step"}, "unless the format is pylock or requirements",
                 [&output] { return !writes_lock(output); });
}

/// A lock file holds the verdict's packages. Throws InputError for a step that the cell lacks.
inline Cell with_packages_of(Cell cell, const std::string& step) {
  if (!step.empty() && cell.is(Status::ready))
    cell.verdict->packages = cell.environment_of(run::find_step(cell, step));
  return cell;
}

}  // namespace cumatrix::cli
