#include "cumatrix/checks/row.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

/// Why its steps could pass without testing what they say; empty if they could not.
std::string flaw_in_steps(const Cell& cell) {
  bool installs = false;
  for (const auto& step : cell.steps) {
    if (!step.junit.empty() && trim(step.run).empty())
      return fmt::format("step {} collects JUnit files, but has no command in this cell", step.id);
    installs |= !step.installs.empty();
  }
  return installs || cell.runs_anything() ? ""
                                          : "no step does anything in this cell, so it would test nothing";
}

}  // namespace

Findings check_hardware(const Declared& declared, const HardwareFacts& facts) {
  Findings found;
  for (const auto& one : cumatrix::check_hardware(declared, facts))
    found.add(finding(find_kind(one.kind)->kind, one.message, one.remedy));
  return found;
}

Findings check_row(const Cell& cell, const HardwareFacts& facts) {
  auto found = checks::check_hardware(cell.declared, facts);
  if (const auto flaw = flaw_in_steps(cell); !flaw.empty())
    found.problems.insert(found.problems.begin(),
                          finding(Kind::no_steps, flaw, "correct the steps' selectors, or remove the row"));
  return found;
}

}  // namespace cumatrix::checks
