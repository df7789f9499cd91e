#include "run/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/version.hpp"
#include "run/halt.hpp"

namespace cumatrix::run {
namespace {

/// Looks at the environment again. Returns the versions of what differs, empty for what is gone.
InstalledVersions take_changes(Job& job) {
  auto seen = inspect_interpreter(job.python.executable.string(), job.space, Inspect::packages,
                                  wheels_under_test(job.cell));
  if (const auto* reason = std::get_if<std::string>(&seen)) {
    throw Halt(RunOutcome::failed, "the environment no longer works: python " + *reason);
  }
  const Distributions before = std::exchange(job.python, std::get<Interpreter>(std::move(seen))).packages;
  InstalledVersions changes;
  for (const auto& [name, now] : job.python.packages) {
    if (!before.contains(name) || before.at(name) != now) changes[name] = now.version;
  }
  for (const auto& entry : before) {
    if (!job.python.packages.contains(entry.first)) changes[entry.first];
  }
  return changes;
}

std::string changes_in_words(const InstalledVersions& changes) {
  std::vector<std::string> words;
  for (const auto& [name, version] : changes)
    words.push_back(name + " " + (version.empty() ? "removed" : version));
  return join(words, ", ");
}

std::vector<Package> displaced_packages(const Job& job) {
  std::vector<Package> displaced;
  for (const auto& [name, placed] : job.placed) {
    const auto now = job.python.packages.find(name);
    if (now == job.python.packages.end() || now->second != placed.second) displaced.push_back(placed.first);
  }
  return displaced;
}

Faults install_packages(Job& job, const std::vector<Package>& packages, StepResult& result) {
  std::vector<Path> wheels;
  for (const auto& package : packages) wheels.push_back(job.files.at({package.file, package.sha256}));
  const auto process = job.installer->install(wheels, job.python.executable, job.space);
  auto changes = take_changes(job);
  if (!process.succeeded()) {
    result.output = process.out;
    return {job.installer->name() + " " + process.describe()};
  }
  auto faults = missing_from(job.python.packages, packages);
  for (const auto& package : packages) {
    changes.erase(package.name);
    if (faults.empty()) job.placed[package.name] = {package, job.python.packages.at(package.name)};
  }
  if (!changes.empty())
    faults.push_back("the install changed more than the plan says: " + changes_in_words(changes));
  return faults;
}

}  // namespace

std::vector<std::string> wheels_under_test(const Cell& cell) {
  std::vector<std::string> names;
  for (const auto& package : cell.verdict->packages) {
    if (!package.source.empty()) names.push_back(package.name);
  }
  return names;
}

Faults install_step(Job& job, const Step& step, StepResult& result) {
  auto packages = job.installer ? step.packages : std::vector<Package>{};
  std::vector<std::string> names;
  for (auto& package : displaced_packages(job)) {
    const auto is_replaced = [&](const Package& other) { return other.name == package.name; };
    if (std::any_of(packages.begin(), packages.end(), is_replaced)) continue;
    names.push_back(package.name);
    packages.push_back(std::move(package));
  }
  if (packages.empty()) return {};
  if (!job.installer)
    return {
        fmt::format("an earlier step changed {}, and --existing puts nothing back", list_in_words(names))};
  job.space.heading(fmt::format("{}: install {}", step.id, count_of(packages.size(), "package")));
  if (!names.empty()) job.space.say("putting back what an earlier step changed: " + list_in_words(names));
  const Stopwatch clock;
  auto faults = install_packages(job, packages, result);
  result.install_seconds = clock.seconds();
  return faults;
}

Faults check_what_command_changed(Job& job, const Step& step, StepResult& result) {
  const auto changes = take_changes(job);
  if (changes.empty()) return {};
  if (step.unplanned.empty()) {
    return {"the command changed the environment, and the step does not say 'unplanned': " +
            changes_in_words(changes)};
  }
  result.unplanned = changes;
  Faults faults;
  for (const auto& name : wheels_under_test(job.cell)) {
    if (changes.contains(name))
      faults.push_back(fmt::format("the command replaced or removed {}, a wheel under test", name));
  }
  return faults;
}

Faults missing_from(const Distributions& installed, const std::vector<Package>& packages) {
  Faults faults;
  for (const auto& package : packages) {
    const auto found = installed.find(package.name);
    if (found == installed.end()) {
      faults.push_back(fmt::format("{} {} is planned, and is not installed", package.name, package.version));
    } else if (Version::parse(found->second.version) != Version::parse(package.version)) {
      faults.push_back(fmt::format("{} {} is planned, and {} is installed", package.name, package.version,
                                   found->second.version));
    }
  }
  return faults;
}

}  // namespace cumatrix::run
