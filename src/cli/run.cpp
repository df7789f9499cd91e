#include "cumatrix/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>

#include "cli/building.hpp"
#include "cli/commands.hpp"
#include "cli/machine_options.hpp"
#include "cumatrix/base/outputs.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/revision.hpp"
#include "cumatrix/report/emit.hpp"
#include "cumatrix/run/one_step.hpp"
#include "cumatrix/run/turn.hpp"

namespace cumatrix::cli {
namespace {

struct RunArguments {
  PlanOptions planning;
  MachineOptions machine;
  bool existing = false;
  std::string step;
  std::vector<std::string> arguments;
  std::string plan;
  std::string results = "results";
  std::string keep;
  std::string seed;
  report::Output output;
  bool here = false;
};

/// Addresses are left out, since they may hold credentials.
std::vector<std::string> words_that_repeat(const RunArguments& given) {
  std::vector<std::string> words{"cumatrix", "run", "--plan", given.plan};
  for (const auto& folder : given.planning.install.wheels) {
    if (!given.existing) words.insert(words.end(), {"--wheels", folder});
  }
  if (!given.machine.python.empty()) words.insert(words.end(), {"--python", given.machine.python});
  if (given.existing) words.emplace_back("--existing");
  if (!given.machine.cuda_home.empty()) words.insert(words.end(), {"--cuda-home", given.machine.cuda_home});
  return words;
}

run::Options run_options_of(const RunArguments& given) {
  auto options = given.machine.run_options(given.planning.index, given.planning.install.wheels);
  options.existing = given.existing;
  options.only_step = given.step;
  options.results = given.results;
  options.keep = given.keep;
  options.command = words_that_repeat(given);
  if (given.seed.empty()) return options;
  const auto seed = parse_integer(given.seed);
  if (!seed || *seed < 0)
    throw InputError({"--seed"}, fmt::format("'{}' is not a whole number from 0", given.seed));
  options.seed = *seed;
  return options;
}

std::vector<Cell> cells_of_saved_plan(const RunArguments& given) {
  auto saved = load_plan(given.plan);
  if (const auto here = github::current_revision(); here.differs_from(saved.revision)) {
    show_diagnostics({{{given.plan},
                       fmt::format("it was planned at commit {}, so `report` will count no result from {}",
                                   saved.revision.short_commit(), here.short_commit()),
                       "check out that commit, or plan again",
                       Severity::warning}});
  }
  auto cells = std::move(saved.cells);
  if (cells.empty()) throw InputError({given.plan}, "this plan has no cells");
  // Only --where can name what the three files define.
  const auto& selection = given.planning.cells.selection;
  const auto project =
      selection.where.empty() ? config::Project{} : config::load_project(given.planning.files.paths());
  return matrix::select(project, std::move(cells), selection);
}

void require_choice(const RunArguments& given, std::size_t cells) {
  if (cells == 1 || given.here || !given.planning.cells.selection.to_string().empty()) return;
  throw InputError({}, fmt::format("there are {} cells, and none was chosen", cells),
                   "give --cell ID or --here");
}

/// Those of the plan that an earlier run saved, and that may still be starting.
std::set<std::string> cells_saved_in(const Path& file) {
  std::set<std::string> ids;
  try {
    for (const auto& cell : plan_from_json(read_file(file).value_or(""), {}).cells) ids.insert(cell.id);
  } catch (const InputError&) {
    return {};  // The folders of its results still tell.
  }
  return ids;
}

/// The plan is saved beside the results, for `report`. It also has the cells of earlier runs there, as
/// they are now, so that a result which is out of date shows as such.
std::vector<Cell> cells_planned_now(RunArguments& given) {
  build_what_is_lacking(given.planning, run_options_of(given), given.here);
  Planning planning(given.planning);
  Plan plan = planning.planner.list();
  const auto chosen = plan.cells.size();
  require_choice(given, chosen);
  given.plan = (Path(given.results) / "plan.json").generic_string();
  run::make_room(run_options_of(given), planning.client);
  run::Turn turn;
  turn.take(given.plan);
  const auto saved = cells_saved_in(given.plan);
  planning.planner.widen(plan, [&](const Cell& cell) {
    return saved.contains(cell.id) || std::filesystem::exists(Path(given.results) / cell.id);
  });
  if (plan.cells.size() > chosen) plan.selection += ", with the cells of earlier runs";
  planning.planner.resolve(plan);
  planning.planner.offer_fixes(plan);
  plan.revision = github::current_revision();
  write_file(given.plan, plan_to_json(plan));
  require_not_an_output(given.plan);
  given.planning.index.save_recording(planning.client, plan);
  plan.cells.resize(chosen);
  return plan.cells;
}

ExitCode run_as_given(RunArguments& given) {
  // One job of a saved plan leaves this question to `report`.
  const bool must_test = given.plan.empty() || given.here;
  if (given.step.empty() && !given.arguments.empty())
    throw InputError({}, "what follows -- is for one step's command", "name it with --step");
  auto cells = given.plan.empty() ? cells_planned_now(given) : cells_of_saved_plan(given);
  require_choice(given, cells.size());
  for (auto& cell : cells) {
    if (!given.step.empty()) cell = run::step_alone(cell, given.step, given.arguments);
  }
  const run::Options options = run_options_of(given);
  index::Client client(given.planning.index.client_options());
  catch_interrupts();
  const auto session = (given.here ? run::run_cells_here : run::run_cells)(cells, options, client);
  report::emit_results(session.results, given.output);
  const auto only_installed = [](const Result& result) { return result.outcome == RunOutcome::installed; };
  if (must_test && !cells.empty() && session.code == ExitCode::ok &&
      std::ranges::all_of(session.results, only_installed)) {
    show_diagnostics({{{}, "nothing was tested: each cell is waived, or only installs"}});
    return ExitCode::no;
  }
  return session.code;
}

}  // namespace

Subcommand run_command() {
  auto given = std::make_shared<RunArguments>();
  Subcommand command{.name = "run",
                     .summary = "Install a planned cell on this machine and test it",
                     .examples = {"cumatrix run --plan plan.json --cell 3f9a1c07 --results results",
                                  "cumatrix run --here --wheels dist"}};
  command.option("--plan", "FILE", given->plan, "Without it, plan first and save that beside the results");
  command.option("--results", "DIR", given->results, "Where each attempt gets a folder; default: results");
  command.flag("--here", given->here, "Run the cells that this machine fits");
  command.option("--step", "ID", given->step,
                 "Run only this step's command, with what follows --; never a pass for the cell");
  command.after_dashes = &given->arguments;
  given->machine.add_to(command);
  command.flag("--existing", given->existing, "Install nothing: check and use that Python's environment");
  command.option("--keep", "DIR", given->keep, "Leave each cell's environment in DIR/ID/env");
  command.option("--seed", "N", given->seed, "For the suite's cases");
  given->planning.add_to(command);
  command.section = "Output";
  add_format_option(command, given->output.format).help = "The form of the summary";
  command.out_option(given->output.file, "Write it here instead of stdout");
  command.refuse({"--changed-since", "--require", "--constraint", "--pre", "--resolution", "--exclude-newer",
                  "--inspect", "--record"},
                 "with --plan, whose cells and files 'cumatrix plan' has settled",
                 [given] { return !given->plan.empty(); });
  command.refuse({"Files"}, "with --plan, unless --where names what the files define",
                 [given] { return !given->plan.empty() && given->planning.cells.selection.where.empty(); });
  command.refuse({"--installer", "--cache-limit"}, "with --existing, which installs nothing",
                 [given] { return given->existing; });
  command.refuse({"--wheels", "Indexes"}, "with --plan and --existing, which fetch nothing",
                 [given] { return !given->plan.empty() && given->existing; });
  command.action = [given] { return run_as_given(*given); };
  return command;
}

}  // namespace cumatrix::cli
