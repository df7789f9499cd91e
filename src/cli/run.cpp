#include "cumatrix/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/outputs.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/revision.hpp"
#include "cumatrix/report/emit.hpp"
#include "cumatrix/run/turn.hpp"

namespace cumatrix::cli {
namespace {

struct RunArguments {
  PlanOptions planning;
  run::Options options;
  std::string plan;
  std::string results = "results";
  std::string cuda_home;
  std::string keep;
  std::string seed;
  CacheLimit cache_limit;
  report::Output output;
  bool here = false;
};

/// Addresses are left out, since they may hold credentials.
std::vector<std::string> words_that_repeat(const RunArguments& given) {
  std::vector<std::string> words{"cumatrix", "run", "--plan", given.plan};
  for (const auto& folder : given.planning.install.wheels) {
    if (!given.options.existing) words.insert(words.end(), {"--wheels", folder});
  }
  if (!given.options.python.empty()) words.insert(words.end(), {"--python", given.options.python});
  if (given.options.existing) words.emplace_back("--existing");
  if (!given.cuda_home.empty()) words.insert(words.end(), {"--cuda-home", given.cuda_home});
  return words;
}

run::Options run_options_of(const RunArguments& given) {
  run::Options options = given.options;
  options.results = given.results;
  options.cuda_home = given.cuda_home;
  options.keep = given.keep;
  options.offline = given.planning.index.offline;
  options.cache_limit = given.cache_limit.bytes();
  options.addresses = given.planning.index.addresses();
  options.command = words_that_repeat(given);
  // Files are found by name and hash, so the source of a folder does not matter here.
  for (const auto& typed : given.planning.install.wheels)
    options.wheels.push_back(plan::WheelsOption::parse(typed).folder);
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
  Planning planning(given.planning);
  Plan plan = planning.planner.list();
  const auto chosen = plan.cells.size();
  require_choice(given, chosen);
  given.plan = (Path(given.results) / "plan.json").generic_string();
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
  const auto cells = given.plan.empty() ? cells_planned_now(given) : cells_of_saved_plan(given);
  require_choice(given, cells.size());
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
  command.flag("--stand-in", given->options.stand_in, "Let this GPU stand in for the cell's, marked as such");
  command.option("--python", "EXE", given->options.python,
                 "Else one of the cell's version on PATH, else uv's");
  command.flag("--existing", given->options.existing,
               "Install nothing: check and use that Python's environment");
  command.option("--installer", "NAME", given->options.installer, "Default: uv, else pip").choices = {"uv",
                                                                                                      "pip"};
  command.option("--cuda-home", "DIR", given->cuda_home,
                 "The toolkit of LOCAL_CTK cells; default: CUDA_HOME");
  command.option("--keep", "DIR", given->keep, "Leave each cell's environment in DIR/ID/env");
  command.option("--seed", "N", given->seed, "For the suite's cases");
  given->cache_limit.add_to(command);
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
                 [given] { return given->options.existing; });
  command.refuse({"--wheels", "Indexes"}, "with --plan and --existing, which fetch nothing",
                 [given] { return !given->plan.empty() && given->options.existing; });
  command.action = [given] { return run_as_given(*given); };
  return command;
}

}  // namespace cumatrix::cli
