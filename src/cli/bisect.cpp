#include "cumatrix/triage/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/machine_options.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct BisectArguments {
  std::string good;
  std::string bad;
  std::string cell;
  std::string time_limit;
  std::vector<std::string> good_wheels;
  bool verbose = false;
  triage::Options options;
  PlanOptions planning;
  MachineOptions machine;
  report::Output output;
};

triage::Options bisect_options_of(const BisectArguments& given) {
  auto options = given.options;
  auto wheels = given.planning.install.wheels;
  wheels.insert(wheels.end(), given.good_wheels.begin(), given.good_wheels.end());
  options.run = given.machine.run_options(given.planning.index, wheels);
  // A job folds each log, and has no way to ask for it later.
  options.run.quiet = !given.verbose && !github::in_actions();
  if (!given.time_limit.empty()) options.time_limit = duration_option("--time-limit", given.time_limit);
  const auto& cache = given.planning.index.cache_dir;
  options.journals = (cache.empty() ? default_cache_folder() : Path(cache)) / "bisect";
  return options;
}

ExitCode bisect_as_given(const BisectArguments& given) {
  report::check_saves(given.output, report::k_diff_formats);
  const Plan good = load_plan(given.good), bad = load_plan(given.bad);
  const Cell& red = chosen_cell(bad, given.cell);
  const auto green = std::ranges::find(good.cells, red.id, &Cell::id);
  if (green == good.cells.end()) {
    throw InputError({given.good}, fmt::format("it has no cell {}, so the row is new or has changed", red.id),
                     "see what 'cumatrix diff' says of the two plans");
  }
  const auto options = bisect_options_of(given);
  auto paths = given.planning.files.paths();
  paths.needs_matrix = false;
  const auto project = config::load_project(paths);
  auto indexes = given.planning.index.client_options();
  // The bad plan may have been made elsewhere, after our copy of a page.
  indexes.refresh = !indexes.offline;
  index::Client client(indexes);
  plan::Planner planner(project, client, given.planning.planner_options());
  catch_interrupts();
  const auto found = triage::bisect(*green, red, options, planner, client);
  report::emit_bisection(found, given.output);
  return found.exit_code();
}

}  // namespace

Subcommand bisect_command() {
  auto given = std::make_shared<BisectArguments>();
  Subcommand command{
      .name = "bisect",
      .summary = "Find the release that turned a cell red",
      .examples = {"cumatrix bisect --good last-green.json --bad plan.json --cell 3f9a1c07 --wheels dist"},
      .action = [given] { return bisect_as_given(*given); }};
  command.option("--good", "PLAN", given->good, "A plan in which the cell passed").required = true;
  command.option("--bad", "PLAN", given->bad, "One in which it failed").required = true;
  command.option("--cell", "ID", given->cell, "Any unique part of the cell's id");
  command.option("--step", "ID", given->options.step, "The step that fails; else the whole cell runs once");
  command.option("--wheels", "[SOURCE=]DIR", given->planning.install.wheels,
                 "Today's built wheels, which both ends get; repeats");
  command.option("--good-wheels", "DIR", given->good_wheels,
                 "The good plan's own, to tell our wheel from the machine; repeats");
  command.option("--time-limit", "TIME", given->time_limit, "Stop then, and say what is open; default 1h");
  command.flag("--restart", given->options.restart, "Forget the runs of a search that was stopped");
  command.flag("--verbose", given->verbose, "Show each run's log, as on GitHub Actions");
  given->machine.add_to(command);
  given->planning.files.add_to(command);
  given->planning.index.add_to(command);
  command.omit({"--refresh", "--record", "--replay"});
  add_output_options(command, given->output, report::k_diff_formats);
  return command;
}

}  // namespace cumatrix::cli
