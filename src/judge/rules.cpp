#include "judge/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/wheel_name.hpp"

namespace cumatrix::judge {
namespace {

void checks_pass(const StepFacts& facts, Objections& found) {
  constexpr std::size_t k_most_named = 8;
  Objections bad;
  for (const auto& check : facts.step.checks) {
    if (!check.is_bad() || facts.step.expectation_of(check)) continue;
    const auto* verb = check.outcome == CheckOutcome::failed ? "failed" : "had to run and did not";
    bad.push_back({fmt::format("{} {}: {}", check.name(), to_string(check.outcome), first_line(check.reason)),
                   check.id,
                   fmt::format("{} {}: {}{}", check.name(), verb, trim(check.reason),
                               check.replay.empty() ? "" : "\nreplay: " + check.replay)});
  }
  if (facts.step.outcome == StepOutcome::timed_out) {
    // The checks that the time limit cut off would bury it.
    for (auto& one : bad) one.line.clear();
  } else if (bad.size() > k_most_named + 1) {
    for (auto i = k_most_named; i < bad.size(); ++i) bad[i].line.clear();
    bad.back().line = fmt::format("and {} more checks", bad.size() - k_most_named);
  }
  found.insert(found.end(), bad.begin(), bad.end());
}

/// cuda-core falls back on the driver, with the same results, if its CCCL path was compiled out.
void maps_are_built_as_required(const StepFacts& facts, Objections& found) {
  if (facts.cell.tma_builder.empty()) return;
  for (const auto& check : facts.step.checks) {
    if (check.id != "tma.core" || check.outcome != CheckOutcome::passed) continue;
    const auto note = check.notes.find("descriptors built by");
    const std::string builders = note == check.notes.end() ? "nothing that was noted" : note->second;
    // Even with CCCL, the driver builds the im2col maps.
    const bool by_cccl = builders.find("through CCCL") != std::string::npos;
    const bool by_driver = !by_cccl && builders.find("through the driver") != std::string::npos;
    if (facts.cell.tma_builder == "cccl" ? by_cccl : by_driver) continue;
    found.push_back({fmt::format("`tma_builder` is {}, but tma.core's descriptors were built by {}",
                                 facts.cell.tma_builder, builders)});
  }
}

std::string excuse_of_core_maps(const Stack& stack) {
  const auto all = expectations(stack);
  return std::ranges::find(all, "tma.core", &Expectation::id)->excuse;
}

/// Where cuda-core can build maps, the lack of a tool to try them with does not lift `tma_builder`.
std::vector<std::string> builder_was_tried(const Cell& cell, const Result& result) {
  std::vector<std::string> found;
  for (const auto& step : cell.steps) {
    if (cell.tma_builder.empty() || !step.suite) continue;
    Stack stack = promised_stack(cell, result, step);
    const std::string excuse = excuse_of_core_maps(stack);
    if (excuse.empty()) return {};
    for (const auto tool : {k_nvrtc_package, std::string_view("cuda-bindings")})
      stack.packages.emplace(tool, stack.declared.cuda);
    if (excuse_of_core_maps(stack).empty())
      found = {
          fmt::format("`tma_builder` is {}, but tma.core could not check it: {}", cell.tma_builder, excuse)};
  }
  return found;
}

void nothing_went_wrong(const StepFacts& facts, Objections& found) {
  for (const auto& fault : facts.step.faults) found.push_back({fault.text});
}

void tests_pass(const StepFacts& facts, Objections& found) {
  const auto& tests = facts.step.tests;
  const auto before = found.size();
  for (const auto& test : tests) {
    if (test.outcome != TestOutcome::failed) continue;
    const auto error = first_line(test.message);
    found.push_back({{}, test.name, fmt::format("{} failed: {}", test.name, error), error});
  }
  if (const auto failed = found.size() - before; failed > 0)
    found.push_back({fmt::format("{} of {} failed", failed, count_of(tests.size(), "test"))});
}

void environment_is_unchanged(const StepFacts& facts, Objections& found) {
  if (facts.step.changed.empty()) return;
  found.push_back({"the command changed the environment, and the step does not say 'unplanned': " +
                   changes_in_words(facts.step.changed)});
}

void wheels_under_test_stay(const StepFacts& facts, Objections& found) {
  const auto& packages = facts.planned.fresh ? facts.planned.packages : facts.cell.verdict->packages;
  for (const auto& package : packages) {
    if (!package.source.empty() && facts.step.unplanned.contains(package.name))
      found.push_back({fmt::format("the command replaced or removed {}, a wheel under test", package.name)});
  }
}

std::vector<std::string> installed_as_planned(const Cell& cell, const Result& result) {
  auto planned = cell.verdict->packages;
  for (const auto& step : result.steps) {
    const auto may_install = [&](const Step& one) {
      return one.id == step.id && !one.unplanned.empty() && (!one.fresh || &one == &cell.closing_step());
    };
    if (std::any_of(cell.steps.begin(), cell.steps.end(), may_install))
      std::erase_if(planned, [&](const Package& package) { return step.unplanned.contains(package.name); });
  }
  return missing_from(result.installed, planned);
}

}  // namespace

Objections objections_to_step(const StepFacts& facts) {
  Objections found;
  for (const auto rule :
       {checks_pass, maps_are_built_as_required, nothing_went_wrong, tests_pass, enough_tests_ran,
        tests_found_the_gpu, environment_is_unchanged, wheels_under_test_stay}) {
    rule(facts, found);
  }
  return found;
}

bool may_be_allowed(const StepFacts& facts) {
  using enum StepFault::Kind;
  const auto& step = facts.step;
  const auto has = [&](StepFault::Kind kind) {
    return std::ranges::find(step.faults, kind, &StepFault::kind) != step.faults.end();
  };
  Objections failures, mistakes;
  for (const auto rule : {checks_pass, tests_pass}) rule(facts, failures);
  for (const auto rule : {tests_found_the_gpu, wheels_under_test_stay}) rule(facts, mistakes);
  // The first release recorded no faults.
  const bool ran_and_failed =
      has(command) || has(time_limit) || !failures.empty() || facts.result.version.empty();
  return step.outcome != StepOutcome::not_run && ran_and_failed && mistakes.empty() &&
         std::ranges::none_of(std::array{install, not_started, full_disk, foreign_import, halt}, has);
}

std::vector<std::string> objections_to_cell(const Cell& cell, const Result& result) {
  std::vector<std::string> found;
  for (const auto rule :
       {installed_as_planned, wheels_were_imported, imports_are_declared, builder_was_tried}) {
    for (auto& line : rule(cell, result)) found.push_back(std::move(line));
  }
  return found;
}

std::vector<std::string> wheels_under_test(const Cell& cell) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<Package>& packages) {
    for (const auto& package : packages) {
      if (!package.source.empty() && std::ranges::find(names, package.name) == names.end())
        names.push_back(package.name);
    }
  };
  add(cell.verdict->packages);
  for (const auto& step : cell.steps) add(step.packages);
  return names;
}

std::string changes_in_words(const InstalledVersions& changes) {
  std::vector<std::string> words;
  for (const auto& [name, version] : changes)
    words.push_back(name + " " + (version.empty() ? "removed" : version));
  return join(words, ", ");
}

std::vector<std::string> missing_from(const InstalledVersions& installed,
                                      const std::vector<Package>& planned) {
  std::vector<std::string> lines;
  for (const auto& package : planned) {
    const auto found = installed.find(package.name);
    const auto there = found == installed.end() ? std::nullopt : Version::parse(found->second);
    const auto wanted = Version::parse(package.version);
    if (found != installed.end() && there == wanted) continue;
    // A build may add its label by renaming the file, and the metadata then lacks it.
    if (wanted && there && package.index.empty() && is_relabelled(*there, *wanted)) continue;
    lines.push_back(fmt::format("{} {} is planned, and {} installed", package.name, package.version,
                                found == installed.end() ? "is not" : found->second + " is"));
  }
  return lines;
}

}  // namespace cumatrix::judge
