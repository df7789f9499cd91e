#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {

Subcommand list_command() {
  struct Arguments {
    PlanOptions options;
    report::Output output;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{.name = "list",
                     .summary = "Expand the matrix and choose each cell's sources, with no network",
                     .examples = {"cumatrix list --tier nightly --where 'cuda_major>=13'",
                                  "cumatrix list --platform linux-64 --format github"}};
  given->options.add_to(command);
  command.omit({"Indexes", "--exclude-newer", "--inspect"});
  add_output_options(command, given->output, report::k_plan_formats);
  command.action = [given] {
    report::check_saves(given->output, report::k_plan_formats);
    given->output.exports_variables = !given->options.cells.selection.cells.empty();
    Planning planning(given->options);
    show_diagnostics(planning.project.absent_files);
    return report::emit_plan(planning.planner.list(), given->output);
  };
  return command;
}

}  // namespace cumatrix::cli
