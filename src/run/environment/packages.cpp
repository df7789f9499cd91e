#include "run/environment/packages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/wheel_name.hpp"
#include "run/environment/clashes.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

std::vector<Package> displaced_packages(const CellRun& run) {
  std::vector<Package> displaced;
  for (const auto& [name, placed] : run.placed) {
    const auto now = run.python.packages.find(name);
    if (now == run.python.packages.end() || now->second != placed.second ||
        run.wheels.is_spoilt(name, run.python))
      displaced.push_back(placed.first);
  }
  return displaced;
}

/// The file is the planned one, so a label that only its name has is still the package's.
void keep_label(CellRun& run, const Wheel& wheel) {
  const auto planned = Version::parse(wheel.package.version);
  const auto installed = run.python.packages.find(wheel.package.name);
  if (!planned || installed == run.python.packages.end()) return;
  if (const auto own = Version::parse(installed->second.version); !own || !is_relabelled(*own, *planned))
    return;
  run.labelled[installed->second.record] = installed->second.version = wheel.package.version;
}

std::vector<std::string> install_packages(CellRun& run, const std::vector<Package>& packages,
                                          StepResult& result) {
  const auto process = run.installer->install(packages, run.python, run.wheels, run.space);
  auto changes = take_changes(run);
  if (!process.succeeded()) {
    result.output = process.out;
    return {run.installer->name() + " " + process.describe()};
  }
  for (const Wheel* wheel : run.wheels.fetch(packages, run.python)) keep_label(run, *wheel);
  auto faults = judge::missing_from(versions_of(run.python.packages), packages);
  for (const auto& package : packages) {
    changes.erase(package.name);
    if (faults.empty()) run.placed[package.name] = {package, run.python.packages.at(package.name)};
  }
  if (!changes.empty())
    faults.push_back("the install changed more than the plan says: " + judge::changes_in_words(changes));
  return faults;
}

}  // namespace

InstalledVersions versions_of(const Distributions& packages) {
  InstalledVersions versions;
  for (const auto& [name, package] : packages) versions[name] = package.version;
  return versions;
}

std::vector<std::string> install_step(CellRun& run, const Step& step, StepResult& result) {
  auto packages = run.installer ? step.packages : std::vector<Package>{};
  std::vector<std::string> names;
  for (auto& package : displaced_packages(run)) {
    const auto is_replaced = [&](const Package& other) { return other.name == package.name; };
    if (std::any_of(packages.begin(), packages.end(), is_replaced)) continue;
    names.push_back(package.name);
    packages.push_back(std::move(package));
  }
  if (packages.empty()) return {};
  if (!run.installer)
    return {
        fmt::format("an earlier step changed {}, and --existing puts nothing back", list_in_words(names))};
  run.space.heading(fmt::format("{}: install {}", step.id, count_of(packages.size(), "package")));
  if (!names.empty()) run.space.say("putting back what an earlier step changed: " + list_in_words(names));
  const Stopwatch clock;
  auto faults = clashes_in(run, step);
  if (faults.empty()) faults = install_packages(run, packages, result);
  if (faults.empty()) run.import_trials.start(run);
  result.install_seconds = clock.seconds();
  return faults;
}

InstalledVersions take_changes(CellRun& run) {
  auto seen = inspect_interpreter(run.python.executable.string(), run.space, Inspect::packages,
                                  judge::wheels_under_test(run.cell));
  if (const auto* reason = std::get_if<std::string>(&seen)) {
    throw Halt(RunOutcome::failed, "the environment no longer works: python " + *reason);
  }
  const Distributions before = std::exchange(run.python, std::get<Interpreter>(std::move(seen))).packages;
  InstalledVersions changes;
  for (auto& [name, now] : run.python.packages) {
    if (run.labelled.contains(now.record)) now.version = run.labelled.at(now.record);
    if (!before.contains(name) || before.at(name) != now) changes[name] = now.version;
  }
  for (const auto& entry : before) {
    if (!run.python.packages.contains(entry.first)) changes[entry.first];
  }
  return changes;
}

}  // namespace cumatrix::run
