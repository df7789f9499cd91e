#include <memory>

#include "cli/commands.hpp"
#include "cli/locks.hpp"
#include "cli/options.hpp"
#include "cumatrix/github/revision.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {

Subcommand plan_command() {
  struct Arguments {
    PlanOptions options;
    report::Output output;
    Strictness strictness;
    std::string step;
  };
  auto given = std::make_shared<Arguments>();
  Subcommand command{
      .name = "plan",
      .summary = "Resolve every cell to exact wheels: the dry run",
      .examples = {"cumatrix plan --tier pull-request",
                   "cumatrix plan --wheels dist --keep-going --format github --save plan.json"}};
  command.flag("--final", given->strictness.final,
               "The build is over: a cell that still lacks its wheels gives exit 3");
  command.flag("--keep-going", given->strictness.keep_going,
               "Exit 0 in spite of blocked cells, for 'report' to fail");
  command.option("--pin-from", "PLAN", given->options.pin_from,
                 "Keep that plan's versions, but for the built wheels");
  given->options.add_to(command);
  add_output_options(command, given->output, report::k_plan_formats);
  add_lock_step_option(command, given->step, given->output);
  command.refuse({"--step"}, "with --save, which writes the whole plan",
                 [given] { return !given->output.saves.empty(); });
  command.action = [given] {
    report::check_saves(given->output, report::k_plan_formats);
    given->strictness.final |= given->output.format == report::Format::github;
    given->output.exports_variables = !given->options.cells.selection.cells.empty();
    // First, since starting git costs more once the pages are in memory.
    const auto revision = github::current_revision();
    Planning planning(given->options);
    Plan planned = planning.planner.plan();
    planned.revision = revision;
    if (planned.cells.size() == 1) planned.cells[0] = with_packages_of(planned.cells[0], given->step);
    const auto emitted = report::emit_plan(planned, given->output);
    given->options.index.save_recording(planning.client, planned);
    return emitted == ExitCode::ok ? exit_code_of(planned, given->strictness) : emitted;
  };
  return command;
}

}  // namespace cumatrix::cli
