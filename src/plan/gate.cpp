#include "cumatrix/plan/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/make_cell.hpp"

namespace cumatrix::plan {
namespace {

template <class T>
void append_new(std::vector<T>& values, const T& value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(value);
}

std::vector<PythonVersion> promised_pythons(const GateOptions& options,
                                            const rules::ReleasePromise& promise) {
  std::vector<PythonVersion> pythons;
  for (const auto& text : options.pythons) {
    const auto python = PythonVersion::parse(to_lower(text));
    if (!python)
      throw InputError({"--python"}, fmt::format("'{}' is not a version like 3.14 or 3.14t", text));
    append_new(pythons, *python);
  }
  return pythons.empty() ? promise.pythons : pythons;
}

std::vector<Platform> promised_platforms(const GateOptions& options, const rules::ReleasePromise& promise) {
  std::vector<Platform> platforms;
  for (const auto& text : options.platforms) {
    const auto platform = Platform::parse(to_lower(text));
    if (!platform) {
      throw InputError({"--platform"},
                       fmt::format("'{}' is not {}", text, list_in_words(Platform::names(), "or")));
    }
    append_new(platforms, *platform);
  }
  return platforms.empty() ? promise.platforms : platforms;
}

std::vector<MatrixEntry> promised_rows(const GateOptions& options, const rules::ReleasePromise& promise,
                                       const std::vector<Cell>& matrix_cells) {
  const auto pythons = promised_pythons(options, promise);
  const auto platforms = promised_platforms(options, promise);
  std::vector<MatrixEntry> rows;
  const auto add = [&](const PythonVersion& python, const Platform& platform) {
    MatrixEntry entry{platform.os,
                      "gate",
                      {{{row_key::arch, to_string(platform.arch)}, {row_key::py_ver, python.to_string()}}}};
    if (!options.glibc.empty() && platform.os == Os::linux) entry.row.set(row_key::glibc, options.glibc);
    append_new(rows, entry);
  };
  for (const auto& python : pythons) {
    for (const auto& platform : platforms) add(python, platform);
  }
  if (!rows.empty()) return rows;
  for (const auto& cell : matrix_cells) {
    for (const auto& python : pythons.empty() ? std::vector{cell.target.python} : pythons)
      add(python, cell.target.platform);
  }
  if (rows.empty() && !(options.published && pythons.empty())) {
    throw InputError(
        Location{},
        fmt::format("the gate does not know which {} to check", pythons.empty() ? "Pythons" : "platforms"),
        "give --python and --platform, or 'release' in the rules file");
  }
  return rows;
}

/// Nothing, then each extra of the target's own wheel.
std::vector<std::vector<std::string>> extras_to_try(const index::WheelFolder& release,
                                                    const std::string& name, const Target& target,
                                                    const GateOptions& options) {
  std::vector<std::vector<std::string>> all{{}};
  const auto* wheel = best_wheel(*release.listing(name), target);
  if (!wheel) return all;
  const auto metadata = release.metadata(*wheel);
  for (const auto& extra : metadata->provides_extra) {
    const auto skips = [&](const std::string& pattern) { return glob_match(normalize_name(pattern), extra); };
    if (std::none_of(options.skipped_extras.begin(), options.skipped_extras.end(), skips))
      all.push_back({extra});
  }
  return all;
}

bool waiting_can_help(const Plan& plan) {
  if (exit_code_of(plan, {.final = true}) == ExitCode::ok) return false;
  const auto is_pending = [](const Cell& cell) { return cell.is(Status::pending); };
  const auto is_upload = [](const Finding& problem) { return problem.kind == "not-published"; };
  return std::none_of(plan.cells.begin(), plan.cells.end(), is_pending) &&
         std::all_of(plan.problems.begin(), plan.problems.end(), is_upload);
}

}  // namespace

std::vector<Cell> gate_cells(const config::Project& project, const GateOptions& options,
                             const index::WheelFolder* release, const std::vector<Cell>& matrix_cells) {
  // The release's users have none of our constraints or waivers.
  rules::Rules plain;
  if (const auto own = project.rules.indexes.find(IndexRef::k_default); own != project.rules.indexes.end()) {
    plain.indexes.insert(*own);
  }
  const auto rows = promised_rows(options, project.rules.release, matrix_cells);
  std::vector<Cell> cells;
  if (!release) {
    for (const auto& entry : rows) cells.push_back(rules::make_cell(plain, project.versions, entry));
    return cells;
  }
  for (const auto& name : release->projects()) {
    for (auto entry : rows) {
      for (const auto& extras : extras_to_try(*release, name, Target::of(entry), options)) {
        const auto asked = Requirement{.name = name, .extras = extras}.to_string();
        entry.row.set("PACKAGE", asked);
        auto& cell = cells.emplace_back(rules::make_cell(plain, project.versions, entry));
        cell.name = fmt::format("{}, {}", asked, cell.summary());
        cell.sources = {{"release", WheelSources::k_main}};
        cell.steps.front().installs = {{.group = asked,
                                        .source = WheelSources::k_main,
                                        .origin = {"--wheels"},
                                        .artifacts = {{name, extras}}}};
      }
    }
  }
  return cells;
}

std::vector<std::string> still_missing(const Plan& plan) {
  std::map<std::string, std::size_t> cells_by_cause;
  for (const auto& cell : plan.cells) {
    if (!cell.verdict->problems.empty() && !cell.verdict->waived)
      ++cells_by_cause[cell.verdict->problems.front().cause];
  }
  std::vector<std::string> lines;
  for (const auto& [cause, count] : cells_by_cause)
    lines.push_back(fmt::format("{} ({})", cause, count_of(count, "cell")));
  for (const auto* findings : {&plan.problems, &plan.unknowns}) {
    for (const auto& finding : *findings) lines.push_back(finding.cause);
  }
  return lines;
}

Plan wait_for_gate(const std::function<Plan()>& attempt, std::chrono::milliseconds patience,
                   std::chrono::milliseconds interval, const std::function<void(const std::string&)>& show) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + patience;
  std::vector<std::string> shown;
  while (true) {
    Plan plan = attempt();
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0 || !waiting_can_help(plan)) return plan;
    if (auto missing = still_missing(plan); missing != shown) {
      show(fmt::format("Waiting up to {} more, because\n  {}\n", format_duration(left),
                       join(missing, "\n  ")));
      shown = std::move(missing);
    }
    if (!sleep_for(std::min(interval, left))) return plan;
  }
}

}  // namespace cumatrix::plan
