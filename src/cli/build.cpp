#include "cumatrix/run/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/building.hpp"
#include "cli/commands.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/job_matrix.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/plan/recipes.hpp"

namespace cumatrix::cli {
namespace {

struct BuildArguments {
  PlanOptions planning;
  run::BuildOptions options;
  std::vector<std::string> only;
  bool keep_going = false;
};

std::vector<Cell> of_this_platform(std::vector<Cell> cells) {
  std::erase_if(cells,
                [](const Cell& cell) { return cell.target.platform != Platform{host().os, host().arch}; });
  return cells;
}

/// The wheels go to stdout, one a line.
ExitCode tell_of_builds(const std::vector<run::BuildResult>& results, bool keep_going) {
  ExitCode code = ExitCode::ok;
  for (const auto& [record, wheel] : results) {
    if (!wheel.empty()) {
      write_to(Stream::out, wheel.generic_string() + "\n");
      continue;
    }
    write_to(Stream::error,
             github::for_log(fmt::format("{} was not built for Python {}: {}\n", record.package,
                                         record.python, split(record.reason, '\n').front())));
    const bool failed = record.outcome == BuildRecord::Outcome::failed;
    if (failed && !keep_going) code = ExitCode::no;
    if (!failed && code == ExitCode::ok) code = ExitCode::unknown;
  }
  return code;
}

/// Each name is a package's, or the id of an entry of the output `builds`.
void keep_only(const std::vector<std::string>& names, std::vector<Recipe>& recipes) {
  const auto is_named = [](const Recipe& recipe, const std::string& name) {
    return recipe.artifact.name == normalize_name(name) ||
           github::build_id(recipe.artifact, recipe.target) == name;
  };
  for (const auto& name : names) {
    if (std::ranges::none_of(recipes, [&](const Recipe& recipe) { return is_named(recipe, name); }))
      throw InputError({"--only"}, fmt::format("no cell of this platform builds {} with `from`", name));
  }
  std::erase_if(recipes, [&](const Recipe& recipe) {
    return !names.empty() &&
           std::ranges::none_of(names, [&](const auto& name) { return is_named(recipe, name); });
  });
}

/// What an earlier run made of the checkout must not stand in for a wheel that this one is given.
void forget_builds_of_checkout(const Path& folder) {
  for (const auto& wheel : files_matching(folder, "*.whl")) std::filesystem::remove(wheel);
  const index::WheelFolder rest(folder);
  for (const auto& record : rest.build_records()) {
    if (!is_dependency_source(BuildRecord::load(record).from))
      std::filesystem::remove_all(record.parent_path());
  }
}

ExitCode build_as_given(BuildArguments& given) {
  if (given.planning.install.wheels.empty())
    throw InputError({}, "the wheels need a folder to go to", "give --wheels DIR");
  for (const auto& typed : given.planning.install.wheels) {
    const auto option = plan::WheelsOption::split(typed);
    if (!std::filesystem::exists(option.folder)) std::filesystem::create_directories(option.folder);
    given.options.folders.emplace(option.source.value_or(plan::WheelSources::k_main), option.folder);
  }
  Planning planning(given.planning);
  auto recipes =
      plan::recipes_for(planning.planner, of_this_platform(planning.planner.list().cells), plan::Wanted::all);
  keep_only(given.only, recipes);
  for (const auto& recipe : recipes) {
    if (given.options.folders.contains(recipe.source)) continue;
    throw InputError(
        {"--wheels"},
        fmt::format("{} is of the source {}, which has no folder", recipe.artifact.name, recipe.source),
        fmt::format("give --wheels {}=DIR, or choose others with --only", recipe.source));
  }
  if (recipes.empty())
    write_to(Stream::error, "nothing to build: no cell of this platform has a rule with `from`\n");
  given.options.offline = given.planning.index.offline;
  catch_interrupts();
  return tell_of_builds(run::build_wheels(recipes, given.options, planning.client), given.keep_going);
}

}  // namespace

void build_what_is_lacking(PlanOptions& planning, const run::Options& options, bool here) {
  const auto project = config::load_project(planning.files.paths());
  const auto builds = [](const rules::InstallGroup& group) {
    return std::ranges::any_of(group.rules, [](const auto& rule) { return !rule.from.empty(); });
  };
  if (options.existing || std::ranges::none_of(project.rules.install, builds)) return;
  index::Client client(planning.index.client_options());
  auto quiet = planning.planner_options();
  quiet.on_warnings = {};
  const plan::Planner planner(project, client, std::move(quiet));
  auto cells = of_this_platform(planner.list().cells);
  if (here) cells = run::cells_for_this_machine(cells, options);
  // Several cells, and none chosen, is bad usage.
  if (!here && cells.size() > 1 && planning.cells.selection.to_string().empty()) return;

  const auto recipes = plan::recipes_for(planner, cells, plan::Wanted::lacking);
  run::BuildOptions building{.python = options.python,
                             .installer = options.installer,
                             .cuda_home = options.cuda_home,
                             .offline = options.offline,
                             .reuse = true};
  const bool has_other_folders = !planning.install.wheels.empty();
  for (const auto& recipe : recipes) {
    const Path folder = options.results / "wheels" / recipe.source;
    std::filesystem::create_directories(folder);
    if (!building.folders.emplace(recipe.source, folder).second) continue;
    if (has_other_folders) forget_builds_of_checkout(folder);
    planning.install.wheels.push_back(recipe.source + "=" + folder.generic_string());
  }
  run::build_wheels(recipes, building, client);
}

Subcommand build_command() {
  auto given = std::make_shared<BuildArguments>();
  Subcommand command{
      .name = "build",
      .summary = "Make this platform's wheels of the checkout, of git commits and of sdists",
      .examples = {"cumatrix build --wheels dist",
                   "cumatrix build --wheels dist --only app --where PY_VER=3.13 --keep-going"}};
  command.option("--only", "NAME", given->only, "A package, or an id of the output 'builds'; repeats");
  command.option("--python", "EXE", given->options.python,
                 "For the cells of its version; else one on PATH, else uv's");
  command.option("--installer", "NAME", given->options.installer, "Default: uv, else pip").choices = {"uv",
                                                                                                      "pip"};
  command.flag("--keep-going", given->keep_going,
               "Exit 0 in spite of failed builds, for 'plan' to block their cells");
  given->planning.add_to(command);
  command.omit({"--record", "--replay", "--inspect"});
  command.action = [given] { return build_as_given(*given); };
  return command;
}

}  // namespace cumatrix::cli
