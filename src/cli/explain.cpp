#include <memory>

#include "cli/commands.hpp"
#include "cli/locks.hpp"
#include "cli/options.hpp"
#include "cumatrix/plan/saved.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct ExplainArguments {
  PlanOptions options;
  std::string cell;
  std::string package;
  std::string plan;
  std::string step;
  report::Output output;
};

/// A plan holds no addresses, so a lock file takes them from the cache.
ExitCode explain_saved_plan(const ExplainArguments& given) {
  Plan saved = load_plan(given.plan);
  saved.cells = {with_packages_of(find_cell(saved.cells, given.cell), given.step)};
  Cell& cell = saved.cells.front();
  if (writes_lock(given.output) && cell.is(Status::ready)) {
    auto options = given.options.index.client_options();
    options.offline = !options.refresh;
    index::Client client(options);
    std::vector<plan::WheelsOption> wheels;
    for (const auto& typed : given.options.install.wheels) wheels.push_back(plan::WheelsOption::parse(typed));
    plan::find_addresses(cell, client, given.options.index.addresses(), wheels);
  }
  report::emit_explanation(saved, plan::explain_saved(cell, given.package), given.output);
  return exit_code_of(saved, {});
}

}  // namespace

Subcommand explain_command() {
  using enum report::Format;
  auto given = std::make_shared<ExplainArguments>();
  Subcommand command{.name = "explain",
                     .summary = "Follow one cell from its row to each file taken or refused",
                     .examples = {"cumatrix explain 3f9a1c07", "cumatrix explain 3f9a1c07 --package numpy"}};
  command.option("CELL", "", given->cell, "Any unique part of the cell's id").required = true;
  command.option("--package", "NAME", given->package, "Show this package alone, with every release and file");
  command.option("--plan", "FILE", given->plan, "Read the cell from this plan, with no network");
  given->options.add_to(command);
  command.section = "Output";
  add_format_option(command, given->output.format, {table, json, pylock, requirements}).help =
      "json is the cell's plan";
  add_lock_step_option(command, given->step, given->output);
  command.out_option(given->output.file, "Write it here instead of stdout");
  command.omit({"--cell"});
  command.refuse({"--package"}, "with --format json",
                 [given] { return given->output.format == report::Format::json; });
  command.refuse({"--package"}, "in a lock file", [given] { return writes_lock(given->output); });
  command.refuse({"Files", "Selection", "--require", "--constraint", "--pre", "--resolution",
                  "--exclude-newer", "--inspect", "--record", "--replay"},
                 "with --plan, whose cells and files 'cumatrix plan' has settled",
                 [given] { return !given->plan.empty(); });
  command.refuse({"--wheels", "Indexes"}, "with --plan, but for a lock file",
                 [given] { return !given->plan.empty() && !writes_lock(given->output); });
  command.action = [given] {
    if (!given->plan.empty()) return explain_saved_plan(*given);
    given->options.cells.selection.cells = {given->cell};
    Planning planning(given->options);
    Plan planned = planning.planner.plan();
    if (planned.cells.empty())
      throw InputError({"--changed-since"}, "it leaves this cell out: " + planned.left_out.front().reason);
    planned.cells[0] = with_packages_of(planned.cells[0], given->step);
    Explanation explanation;
    if (given->output.format == report::Format::table)
      explanation = planning.planner.explain(planned.cells.front(), given->package);
    report::emit_explanation(planned, explanation, given->output);
    given->options.index.save_recording(planning.client, planned);
    return exit_code_of(planned, {});
  };
  return command;
}

}  // namespace cumatrix::cli
