#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/github/publish.hpp"
#include "cumatrix/model/plan.hpp"
#include "cumatrix/packaging/wheel_name.hpp"
#include "run/machine/fit.hpp"

namespace cumatrix::run {
namespace {

void tell(const std::string& text) {
  write_to(Stream::error, github::for_log(text + "\n"));
}

}  // namespace

void require_as_planned(const Cell& cell) {
  if (!cell.verdict)
    throw InputError({}, "this is a list of cells, not a plan", "make one with 'cumatrix plan'");
  if (digest_of(cell) != cell.verdict->digest) {
    throw InputError({}, fmt::format("cell {} was changed after it was planned: its digest differs", cell.id),
                     "plan again");
  }
  for (const auto& step : cell.steps) {
    for (const auto& package : step.packages) {
      if (WheelName::parse(package.file) && package.file.find_first_of("/\\") == std::string::npos) continue;
      throw InputError({},
                       fmt::format("'{}', in cell {}, is not the name of a wheel", package.file, cell.id));
    }
  }
}

namespace {

void require_usable(const std::vector<Cell>& cells) {
  if (cells.empty()) throw InputError({}, "there is no cell to run");
  std::for_each(cells.begin(), cells.end(), require_as_planned);
}

ExitCode refuse(const Cell& cell) {
  const Verdict& verdict = *cell.verdict;
  std::string text = fmt::format("{}: not run: it is {}{}", cell.id, to_string(verdict.status),
                                 verdict.waived ? ", and waived" : "");
  for (const auto& problem : verdict.problems) text += "\n  " + replace_all(problem.message, "\n", "\n  ");
  if (cell.is(Status::pending)) text += "\n  fix: plan again with --wheels, once its wheels are built";
  tell(text);
  if (verdict.waived) return ExitCode::ok;
  return cell.is(Status::blocked) ? ExitCode::no : ExitCode::unknown;
}

void annotate_result(const Cell& cell, const Result& result) {
  if (result.outcome == RunOutcome::passed || !github::in_actions()) return;
  github::publish({.annotations = {{.severity = result.outcome == RunOutcome::allowed ? Severity::warning
                                                                                      : Severity::error,
                                    .location = cell.entry.origin,
                                    .title = fmt::format("{}: {}", cell.summary(), to_string(result.outcome)),
                                    .message = result.reason}}});
}

/// Says why nothing runs, and how the nearest cell could.
ExitCode explain_no_fit(const Cell& nearest, Survey& survey, const Options& options) {
  const Fit fit = survey.fit(nearest);
  std::string text = "no cell fits this machine; the nearest is " + nearest.id;
  for (const auto& reason : fit.reasons()) text += "\n  " + reason;
  const auto* no_gpu = std::get_if<std::string>(&survey.machine());
  if (no_gpu) text += "\n  " + *no_gpu;
  if (fit.obstacles.empty()) {
    auto words = options.command;
    words.insert(words.end(), {"--cell", nearest.id, "--stand-in"});
    text += "\n  fix: run it on this GPU, marked as a stand-in: " + shell_line(words);
  }
  tell(text);
  return no_gpu ? ExitCode::unknown : ExitCode::no;
}

}  // namespace

Session run_cells(const std::vector<Cell>& cells, const Options& options, index::Client& client) {
  require_usable(cells);
  Session session;
  const auto count = [&](ExitCode code) {
    if (session.code != ExitCode::no && code != ExitCode::ok) session.code = code;
  };
  for (const auto& cell : cells) {
    if (interrupted()) {
      count(ExitCode::unknown);
    } else if (cell.is(Status::ready)) {
      const Result& result = session.results.emplace_back(run_cell(cell, options, client));
      annotate_result(cell, result);
      count(exit_code_of(result.outcome));
    } else {
      count(refuse(cell));
    }
  }
  return session;
}

Session run_cells_here(const std::vector<Cell>& cells, const Options& options, index::Client& client) {
  require_usable(cells);
  Survey survey(options);
  std::vector<Cell> unwaived;
  std::copy_if(cells.begin(), cells.end(), std::back_inserter(unwaived),
               [](const Cell& cell) { return !cell.verdict->waived; });
  if (unwaived.empty()) return run_cells(cells, options, client);
  std::vector<Cell> fitting;
  std::copy_if(unwaived.begin(), unwaived.end(), std::back_inserter(fitting),
               [&](const Cell& cell) { return survey.fit(cell).fits(); });
  if (fitting.empty()) {
    const Cell& nearest = *survey.nearest(unwaived);
    if (!options.stand_in || !survey.fit(nearest).obstacles.empty())
      return {.code = explain_no_fit(nearest, survey, options)};
    fitting.push_back(nearest);
  } else {
    tell(fmt::format("this machine fits {} of {}", fitting.size(), count_of(cells.size(), "cell")));
  }
  return run_cells(fitting, options, client);
}

}  // namespace cumatrix::run
