#pragma once

#include <fmt/format.h>

#include <string>

#include "cumatrix/judge/report.hpp"

namespace cumatrix::judge {

/// A ready cell from line `line` of the matrix, whose one step installs app 1.0 and runs a command.
inline Cell sample_cell(int line, const std::string& python = "3.12", const std::string& cuda = "13.0.2",
                        Os os = Os::linux) {
  Cell cell{.id = fmt::format("pr-{}-c{}", to_string(os), line), .name = "job", .runner = "gpu-l4"};
  cell.entry = {.os = os,
                .tier = "pr",
                .row = {.keys = {{"ARCH", "amd64"}, {"PY_VER", python}, {"CUDA_VER", cuda}, {"GPU", "l4"}}},
                .origin = {"matrix.yml", line}};
  cell.target = Target::of(cell.entry);
  cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
  const Package app{.name = "app",
                    .version = "1.0",
                    .file = "app-1.0-py3-none-any.whl",
                    .sha256 = "ab",
                    .index = "default"};
  cell.steps = {{.id = "test",
                 .installs = {{.group = "lib", .source = "published", .requirements = {"App>=1"}}},
                 .run = "pytest",
                 .packages = {app}}};
  cell.verdict = {.status = Status::ready, .packages = {app}, .digest = "digest"};
  return cell;
}

inline Cell blocked(Cell cell) {
  cell.verdict = {
      .status = Status::blocked,
      .problems = {{.kind = "no-wheel",
                    .message = "the cell needs app>=1\nno app has a wheel for cp315\n  1.0 has cp314",
                    .fixes = {"wait for one", "use PY_VER 3.14"},
                    .origin = {"rules.yml", 14},
                    .cause = "app has no cp315"}},
      .digest = "digest"};
  return cell;
}

inline Exemption exemption(const std::string& subject, const std::string& until) {
  return {.subject = subject, .reason = "known", .until = *parse_date(until), .origin = {"rules.yml", 30}};
}

/// What an honest, passing run of the cell writes.
inline Result pass_of(const Cell& cell, int attempt = 1) {
  Result result{
      .cell = cell.id,
      .digest = "digest",
      .attempt = attempt,
      .outcome = RunOutcome::passed,
      .started = *parse_timestamp("2027-01-31T23:00:00Z"),
      .seconds = 60,
      .installer = "uv",
      .installed = {{"app", "1.0.0"}},
      .steps = {{.id = "test", .outcome = StepOutcome::passed, .seconds = 45, .install_seconds = 15}}};
  if (!cell.steps[0].suite) return result;
  for (const auto& expected : expectations(Stack::promised(cell.declared, {}))) {
    result.steps[0].checks.push_back(
        {expected.id, expected.route,
         expected.must_run() ? CheckOutcome::passed : CheckOutcome::not_applicable, expected.excuse});
  }
  return result;
}

inline Result failure_of(const Cell& cell, int attempt = 1) {
  auto result = pass_of(cell, attempt);
  result.outcome = RunOutcome::failed;
  result.steps[0].outcome = StepOutcome::failed;
  result.steps[0].reason = "pytest exited with 1";
  return result;
}

inline Report report_of(const std::vector<Cell>& cells, const std::vector<Result>& results) {
  std::vector<ResultFile> files;
  for (const auto& result : results) files.push_back({.path = "r.json", .result = result});
  return judge_run({{"plan.json", {.command = "plan", .cells = cells}}}, files);
}

inline Cell suite_cell(const std::string& gpu) {
  auto cell = sample_cell(3);
  cell.entry.row.set("GPU", gpu);
  cell.declared = Declared::of(cell.entry, HardwareFacts::built_in());
  cell.steps[0].suite = true;
  return cell;
}

}  // namespace cumatrix::judge
