#include "cumatrix/upkeep/bump.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct BumpArguments {
  PlanOptions options;
  SelectionOptions rows;  ///< Not among `options`: the trial plans whatever changes.
  upkeep::BumpRequest request;
  std::string out;
  bool dry_run = false;
  bool no_check = false;
};

upkeep::TryCells trial_with(const PlanOptions& options) {
  return [&options](const config::Project& project, const std::function<bool(const Cell&)>& wanted) {
    index::Client client(options.index.client_options());
    plan::Planner planner(project, client, options.planner_options());
    upkeep::Trial trial{planner.list()};
    std::erase_if(trial.plan.cells, std::not_fn(wanted));
    planner.resolve(trial.plan);
    trial.fixes = planner.find_fixes(trial.plan.cells);
    planner.offer_fixes(trial.plan);
    options.index.save_recording(client, trial.plan);
    return trial;
  };
}

ExitCode run_bump(const BumpArguments& given) {
  const auto say = [](const std::string& text) { write_to(Stream::error, github::for_log(text)); };
  const auto project = config::load_project(given.options.files.paths());
  show_diagnostics(project.absent_files);
  auto request = given.request;
  request.selection = given.rows.selection;
  const auto bump =
      upkeep::bump(project, request, given.no_check ? upkeep::TryCells{} : trial_with(given.options));
  if (const auto code = exit_code_of(bump.plan, {}); code != ExitCode::ok) {
    say(report::write_plan(bump.plan, report::Format::table, wants_colour(Stream::error)) +
        "No file was changed. --no-check bumps all the same" +
        (code == ExitCode::no && !request.skip_blocked && !request.drop
             ? ", and --skip-blocked leaves out the blocked rows.\n"
             : ".\n"));
    return code;
  }
  std::vector<config::SourceFile> results;
  std::vector<std::string> names;
  std::string patch;
  for (const auto& [name, edits] : bump.files) {
    patch += edits.patch();
    results.push_back(edits.result());
    names.push_back(name);
  }
  if (given.dry_run || !given.out.empty()) report::deliver({.file = given.out}, patch);
  if (!given.dry_run) upkeep::write_all(results);
  show_diagnostics(bump.new_findings);
  if (!names.empty()) say(join(bump.notes, "\n") + "\n");
  if (!bump.plan.cells.empty()) say("Planned " + count_of(bump.plan.cells.size(), "changed cell") + "\n");
  say(names.empty() ? "Nothing to change\n"
                    : (given.dry_run ? "Would change " : "Changed ") + list_in_words(names) + "\n");
  return ExitCode::ok;
}

}  // namespace

Subcommand bump_command() {
  auto given = std::make_shared<BumpArguments>();
  Subcommand command{.name = "bump",
                     .summary = "Move a pin, the rows that follow it, and the pins elsewhere",
                     .examples = {"cumatrix bump cuda 13.3.0 --dry-run", "cumatrix bump torch 2.15.0",
                                  "cumatrix bump python 3.11 --drop"}};
  auto& axis = command.option("AXIS", "", given->request.axis, "What to move");
  axis.choices = {"cuda", "torch", "python"};
  axis.required = true;
  command.option("VERSION", "", given->request.version, "The new version; a Python is added").required = true;
  command.option("--from", "VERSION", given->request.from,
                 "The version to replace, or the Python whose rows to copy");
  command.flag("--drop", given->request.drop, "Remove this Python");
  command.flag("--move", given->request.move, "Replace the Python of --from instead of copying its rows");
  command.flag("--dry-run", given->dry_run, "Print the patch, and write nothing");
  command.out_option(given->out, "Write the patch here");
  command.flag("--no-check", given->no_check, "Do not plan the result first");
  command.flag("--skip-blocked", given->request.skip_blocked, "Leave out the rows that would be blocked");
  given->options.files.add_to(command);
  given->rows.add_to(command);
  command.omit({"--changed-since"});
  given->options.install.add_to(command);
  given->options.index.add_to(command);
  command.refuse({"What to install", "Indexes", "--skip-blocked"}, "with --no-check, which plans nothing",
                 [given] { return given->no_check; });
  command.refuse({"--from", "--move", "--skip-blocked"}, "with --drop",
                 [given] { return given->request.drop; });
  command.action = [given] { return run_bump(*given); };
  return command;
}

}  // namespace cumatrix::cli
