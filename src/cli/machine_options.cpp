#include "cli/machine_options.hpp"

#include <fmt/format.h>

namespace cumatrix::cli {

void MachineOptions::add_to(Subcommand& command) {
  command.flag("--stand-in", stand_in, "Let this GPU stand in for the cell's, marked as such");
  command.option("--python", "EXE", python, "Else one of the cell's version on PATH, else uv's");
  command.option("--installer", "NAME", installer, "Default: uv, else pip").choices = {"uv", "pip"};
  command.option("--cuda-home", "DIR", cuda_home, "The toolkit of LOCAL_CTK cells; default: CUDA_HOME");
  cache_limit.add_to(command);
}

run::Options MachineOptions::run_options(const IndexOptions& index,
                                         const std::vector<std::string>& wheels) const {
  run::Options options;
  options.python = python;
  options.installer = installer;
  options.cuda_home = cuda_home;
  options.stand_in = stand_in;
  options.cache_limit = cache_limit.bytes();
  options.offline = index.offline;
  options.addresses = index.addresses();
  // Files are found by name and hash, so the source of a folder does not matter here.
  for (const auto& typed : wheels) options.wheels.push_back(plan::WheelsOption::parse(typed).folder);
  return options;
}

const Cell& chosen_cell(const Plan& plan, const std::string& part) {
  if (!part.empty()) return find_cell(plan.cells, part);
  if (plan.cells.size() == 1) return plan.cells.front();
  throw InputError({}, fmt::format("there are {} cells, and none was chosen", plan.cells.size()),
                   "give --cell ID");
}

}  // namespace cumatrix::cli
