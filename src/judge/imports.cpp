#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "judge/rules.hpp"

// Was it the wheel that the commands tested?
namespace cumatrix::judge {
namespace {

bool has_command(const Step& step) {
  return !trim(step.run).empty();
}

/// With commands left out for the changed paths, the others answer only for what their own steps install.
bool is_tested_here(const Cell& cell, const std::string& wheel) {
  const auto tests_it = [&](const Step& step) {
    return has_command(step) && std::ranges::any_of(step.installs, [&](const Install& install) {
             return std::ranges::find(install.artifacts, wheel, &Artifact::name) != install.artifacts.end();
           });
  };
  return std::ranges::none_of(cell.steps, &Step::left_out) || std::ranges::any_of(cell.steps, tests_it);
}

}  // namespace

bool is_accepted(const Cell& cell, std::string_view kind, std::string_view package) {
  return std::ranges::any_of(cell.waivers, [&](const Exemption& one) {
    return one.is_acceptance() && !one.subject.empty() && one.covers(kind) &&
           (one.package.empty() || glob_match(one.package, package));
  });
}

std::vector<std::string> wheels_not_seen(const Cell& cell, const Result& result) {
  if (std::ranges::none_of(cell.steps, has_command)) return {};
  std::map<std::string, bool> seen;
  for (const auto& step : result.steps) {
    for (const auto& [wheel, imported] : step.imported) seen[wheel] |= imported;
  }
  std::vector<std::string> wheels;
  for (const auto& [wheel, imported] : seen) {
    if (!imported && is_tested_here(cell, wheel) && !is_accepted(cell, "not-imported", wheel))
      wheels.push_back(wheel);
  }
  return wheels;
}

std::vector<std::string> wheels_were_imported(const Cell& cell, const Result& result) {
  std::vector<std::string> lines;
  if (std::ranges::any_of(result.steps, &StepResult::unwatched)) return lines;
  for (const auto& wheel : wheels_not_seen(cell, result)) {
    lines.push_back(fmt::format(
        "no command imported {0}, a wheel under test, from the cell's environment\n"
        "fix: run its tests with the cell's `python`{1}; tox and nox make environments of their own\n"
        " or: `accept` it if it is tested in another way (check: not-imported, package: {0})",
        wheel, result.installer.empty() ? ", and keep $PYTHONPATH, by which --existing watches" : ""));
  }
  return lines;
}

}  // namespace cumatrix::judge
