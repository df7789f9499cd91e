#pragma once

#include "cli/options.hpp"
#include "cumatrix/run/run.hpp"

namespace cumatrix::cli {

/// How a cell gets onto this machine: shared by `run`, `shell` and `bisect`.
struct MachineOptions {
  std::string python;
  std::string installer;
  std::string cuda_home;
  bool stand_in = false;
  CacheLimit cache_limit;

  void add_to(Subcommand& command);
  /// `wheels` are as typed after --wheels. Throws InputError.
  run::Options run_options(const IndexOptions& index, const std::vector<std::string>& wheels) const;
};

/// The cell that --cell names in a saved plan, or with no name its only one. Throws InputError.
const Cell& chosen_cell(const Plan& plan, const std::string& part);

}  // namespace cumatrix::cli
