#include <algorithm>
#include <memory>
#include <set>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cumatrix/base/hash.hpp"
#include "cumatrix/base/outputs.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/github/log.hpp"
#include "cumatrix/report/emit.hpp"

namespace cumatrix::cli {
namespace {

struct ReportArguments {
  std::vector<std::string> plans;
  std::vector<std::string> folders;
  bool accept_stand_ins = false;
  report::Output output;
};

/// A step may keep files of any name in folders under its attempt's.
bool is_a_steps_own(const Path& file) {
  for (Path above = file.parent_path().parent_path(); above.has_relative_path();
       above = above.parent_path()) {
    if (above.filename().string().starts_with("attempt-") && std::filesystem::exists(above / k_result_file))
      return true;
  }
  return false;
}

/// Every result.json under the folders, at any depth.
std::vector<judge::ResultFile> read_results(const std::vector<std::string>& folders) {
  std::vector<judge::ResultFile> files;
  std::set<std::string> seen;
  for (const auto& folder : folders) {
    if (!std::filesystem::exists(folder)) {
      // No job may have run, so this is left for the cells without results to fail.
      write_to(Stream::error, github::for_log("warning: there is no folder " + folder + '\n'));
      continue;
    }
    if (!std::filesystem::is_directory(folder)) {
      throw InputError({folder}, "not a folder", "give the folder that `run --results` wrote");
    }
    for (const auto& path : files_under(folder)) {
      if (path.filename() != k_result_file || is_a_steps_own(path)) continue;
      require_not_an_output(path);
      const auto text = read_file(path).value_or("");
      judge::ResultFile file{.path = path.generic_string()};
      try {
        file.result = result_from_json(text, file.path);
        if (!seen.insert(sha256(text)).second) continue;  // A copy is no second attempt.
      } catch (const InputError& error) {
        file.damage = error.diagnostics().front().message;
      }
      files.push_back(std::move(file));
    }
  }
  return files;
}

/// What `bisect` left among the results, where it is about a cell that failed as it is planned now.
void add_causes(const std::vector<std::string>& folders, judge::Report& judged) {
  for (const auto& folder : folders) {
    if (!std::filesystem::exists(folder)) continue;
    for (const auto& path : files_under(folder)) {
      if (path.filename() != k_bisection_file || is_a_steps_own(path)) continue;
      try {
        auto found = bisection_from_json(read_file(path).value_or(""), path.generic_string());
        const auto is_its_cell = [&](const judge::JudgedCell& one) {
          return one.outcome == judge::Outcome::failed && one.cell.verdict->digest == found.digest;
        };
        if (std::ranges::any_of(judged.cells, is_its_cell)) judged.causes.push_back(std::move(found));
      } catch (const InputError& error) {
        auto warning = error.diagnostics().front();
        warning.severity = Severity::warning;
        show_diagnostics({warning});
      }
    }
  }
}

ExitCode make_report(const ReportArguments& given) {
  report::check_saves(given.output, report::k_report_formats);
  std::vector<judge::PlanFile> plans;
  for (const auto& path : given.plans) plans.push_back({path, load_plan(path)});
  for (auto& file : plans) {
    for (auto& cell : file.plan.cells) checks::end_waivers(cell, today());
  }
  auto judged = judge::judge_run(std::move(plans), read_results(given.folders), given.accept_stand_ins);
  add_causes(given.folders, judged);
  report::emit_report(judged, given.output);
  return judged.exit_code();
}

}  // namespace

Subcommand report_command() {
  const auto given = std::make_shared<ReportArguments>();
  Subcommand command{
      .name = "report",
      .summary = "Hold the results of a run against its plan, and give one verdict",
      .examples = {"cumatrix report --plan plan.json results",
                   "cumatrix report --plan linux.json --plan windows.json results --save report.html"},
      .action = [given] { return make_report(*given); }};
  command.option("DIR", "DIR", given->folders, "Where the results are, at any depth").required = true;
  command.option("--plan", "FILE", given->plans, "The plan that the jobs ran; repeats").required = true;
  command.flag("--accept-stand-ins", given->accept_stand_ins,
               "Count a pass on another GPU than the cell's as a pass");
  add_output_options(command, given->output, report::k_report_formats);
  return command;
}

}  // namespace cumatrix::cli
