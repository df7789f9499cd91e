#include <memory>

#include "cli/commands.hpp"
#include "cli/planning.hpp"
#include "cumatrix/report/plan_output.hpp"

namespace cumatrix::cli {
namespace {

/// Freeing the pages one string at a time would add a tenth to a warm plan. A transfer that is still
/// under way may have a temporary file, which only its destructor removes.
void leave_to_exit(std::unique_ptr<Planning> planning) {
  [[maybe_unused]] static Planning* volatile kept = nullptr;
  if (planning->client.progress().pending == 0) kept = planning.release();
}

}  // namespace

Subcommand plan_command() {
  struct Arguments {
    PlanOptions options;
    report::Output output;
    Strictness strictness;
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
  given->options.add_to(command);
  add_output_options(command, given->output, report::plan_formats());
  command.action = [given] {
    report::check_plan_output(given->output);
    given->strictness.final |= given->output.format == "github";
    auto planning = std::make_unique<Planning>(given->options);
    const Plan planned = planning->plan();
    leave_to_exit(std::move(planning));
    const auto emitted = report::emit_plan(planned, given->output);
    return emitted == ExitCode::ok ? exit_code_of(planned, given->strictness) : emitted;
  };
  return command;
}

}  // namespace cumatrix::cli
