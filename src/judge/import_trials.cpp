#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "judge/rules.hpp"

// Does each wheel under test import for a user, who has only what it declares?
namespace cumatrix::judge {
namespace {

constexpr const char* k_undeclared = "undeclared-import";
constexpr const char* k_odd_variable = "odd-variable";
constexpr const char* k_not_tried = "import-not-tried";

std::string in_one_line(const std::string& error) {
  return printable(first_line(error));
}

bool lacks_only_torch(const ImportTrial& trial) {
  return trial.needs_torch && trial.missing == "torch";
}

/// An extra that the cell leaves out may well bring a module that the cell lacks.
bool lacks_a_dependency(const ImportTrial& trial) {
  return trial.mended || (trial.error.starts_with("ModuleNotFoundError") && !trial.missing.empty() &&
                          trial.absent.empty() && !lacks_only_torch(trial));
}

/// By the wheel's name, or by that of what it needs.
bool is_undeclared_accepted(const Cell& cell, const ImportTrial& trial) {
  const auto is_named = [&](const std::string& name) { return is_accepted(cell, k_undeclared, name); };
  return is_named(trial.package) || std::ranges::any_of(trial.providers, is_named);
}

std::string undeclared_in_words(const ImportTrial& trial) {
  const std::string needed = !trial.providers.empty() ? list_in_words(trial.providers, "or")
                             : trial.missing.empty()  ? "what it needs"
                                                      : "what provides " + trial.missing;
  return fmt::format(
      "{0} does not import with only what it declares: import {1}: {2}\n"
      "fix: add {3} to its dependencies, or import that only where it is used\n"
      " or: `accept` it if that is by design (check: {4}, package: {0})",
      trial.package, trial.module, in_one_line(trial.error), needed, k_undeclared);
}

void warn_of_variables(const ImportTrial& trial, std::vector<RunWarning>& found) {
  std::map<std::string, std::string> lines;
  for (const auto& crash : trial.crashes) {
    lines[crash.variable] +=
        fmt::format("\n  {}={}: {}", crash.variable, shell_line({crash.value}), in_one_line(crash.error));
  }
  for (const auto& [variable, text] : lines) {
    found.push_back({k_odd_variable,
                     fmt::format("importing {0} crashes on an odd value of {1}{2}\n"
                                 "fix: take that value, or refuse it with an error that names the variable\n"
                                 " or: `accept` it (check: {3}, package: {0})",
                                 trial.package, variable, text, k_odd_variable)});
  }
}

/// Empty if all was tried.
std::string what_was_not_tried(const Cell& cell, const ImportTrial& trial) {
  constexpr std::size_t k_most = 4;
  const auto unknown =
      fmt::format("whether {} imports with only what it declares is not known: ", trial.package);
  if (!trial.stopped.empty()) return unknown + in_one_line(trial.stopped);
  if (!trial.error.empty() && !lacks_a_dependency(trial) && !lacks_only_torch(trial)) {
    return unknown + fmt::format("with no GPU, import {} fails beside all of the cell's packages too: {}",
                                 trial.module, in_one_line(trial.error));
  }
  if (trial.untried.empty() || is_accepted(cell, k_odd_variable, trial.package)) return {};
  return fmt::format("there was no time to import {} with odd values of {}", trial.package,
                     trial.untried.size() > k_most ? count_of(trial.untried.size(), "variable")
                                                   : list_in_words(trial.untried));
}

}  // namespace

bool needs_import_trial(const Cell& cell, const std::string& wheel) {
  return !is_accepted(cell, k_undeclared, wheel) || !is_accepted(cell, k_odd_variable, wheel);
}

std::vector<std::string> imports_are_declared(const Cell& cell, const Result& result) {
  std::vector<std::string> lines;
  for (const auto& trial : result.import_trials) {
    if (lacks_a_dependency(trial) && !is_undeclared_accepted(cell, trial))
      lines.push_back(undeclared_in_words(trial));
  }
  return lines;
}

std::vector<RunWarning> warnings_of_imports(const Cell& cell, const Result& result) {
  std::vector<RunWarning> found;
  const bool steps_passed =
      std::ranges::all_of(result.steps, [](const StepResult& step) { return is_good(step.outcome); });
  for (const auto& trial : result.import_trials) {
    // A step that failed has the verdict, also where the rules allow it to.
    if (!steps_passed && lacks_a_dependency(trial) && !is_undeclared_accepted(cell, trial))
      found.push_back({k_undeclared, undeclared_in_words(trial)});
    if (trial.needs_torch && !is_accepted(cell, k_undeclared, trial.package) &&
        !is_accepted(cell, k_undeclared, "torch")) {
      found.push_back(
          {k_undeclared, fmt::format("{} imports torch, and does not declare it\n"
                                     "fix: add torch to its dependencies\n"
                                     " or: `accept` it if users bring their own (check: {}, package: torch)",
                                     trial.package, k_undeclared)});
    }
    if (!is_accepted(cell, k_odd_variable, trial.package)) warn_of_variables(trial, found);
    if (auto text = what_was_not_tried(cell, trial);
        steps_passed && !text.empty() && !is_accepted(cell, k_not_tried, trial.package))
      found.push_back({k_not_tried, std::move(text)});
  }
  return found;
}

}  // namespace cumatrix::judge
