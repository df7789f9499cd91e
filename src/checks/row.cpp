#include "cumatrix/checks/row.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

std::string capability_text(int sm) {
  return fmt::format("{}.{}", sm / 10, sm % 10);
}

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

void check_numbered_driver(const Declared& declared, const HardwareFacts& facts, Findings& found) {
  const auto needs = [&](const std::string& who, const std::string& minimum) {
    // DRIVER may name a whole branch, whose later releases will do.
    if (dotted_order(declared.driver, minimum) >= 0 || is_driver(minimum, declared.driver)) return false;
    found.add(finding(Kind::driver_too_old,
                      fmt::format("{} needs driver {} or later, not {}", who, minimum, declared.driver),
                      fmt::format("set DRIVER to {} or later", minimum)));
    return true;
  };
  const auto cuda = CudaVersion::parse(declared.cuda);
  const bool for_gpu = needs("GPU " + declared.gpu, facts.first_branch_for(declared.sm));
  const bool for_toolkit =
      cuda && needs(fmt::format("CUDA {}", cuda->major), facts.minimum_driver_of(*cuda, declared.os));
  // `run` looks at the machine through calls that came with CUDA 12.
  if (!for_gpu && !for_toolkit) needs("cumatrix", "525");
  if (const auto branch = facts.branch_that_dropped(declared.sm);
      !branch.empty() && dotted_order(declared.driver, branch) >= 0) {
    found.add(finding(Kind::unsupported_gpu,
                      fmt::format("GPU {} has compute capability {}, which drivers from {} on do not know",
                                  declared.gpu, capability_text(declared.sm), branch),
                      fmt::format("use a DRIVER before {}, or another GPU", branch)));
  }
}

/// A sanitizer from another toolkit than the row's has that toolkit's needs.
void check_sanitizer(Declared declared, const ToolkitParts& from, const HardwareFacts& facts,
                     Findings& found) {
  if (from.version.empty() || from.version == declared.cuda ||
      !check_hardware(declared, facts).problems.empty())
    return;
  declared.cuda = from.version;
  for (auto& problem : check_hardware(declared, facts).problems) {
    problem.message = "the step's sanitizer cannot run: " + problem.message;
    problem.origin = from.origin;
    found.add(std::move(problem));
  }
}

/// Whether bash may look the program up on PATH. `python -m` does not, and `uv run` puts the environment
/// first.
bool may_start_by_name(std::string script, const std::string& program) {
  constexpr std::string_view k_breaks = "\t\r\n;&|(){}`'\"\\=";
  std::ranges::replace_if(script, [&](char c) { return k_breaks.find(c) != std::string_view::npos; }, ' ');
  std::string before;
  for (const auto& word : split(script, ' ')) {
    if (word == program && !before.ends_with(" -m") && !before.ends_with(" uv run")) return true;
    if (!word.empty()) before += ' ' + word;
  }
  return false;
}

void check_sanitized_programs(const Step& step, const std::vector<std::string>& only, Findings& found) {
  const auto is_started = [&](const std::string& program) { return may_start_by_name(step.run, program); };
  if (only.empty() || std::ranges::any_of(only, is_started)) return;
  found.add(
      finding(Kind::idle_sanitizer,
              fmt::format("step {} fails unless a script starts {} by name: its sanitizer wraps nothing else",
                          step.id, list_in_words(only, "or")),
              "give `only` the program that the command starts, such as python for `python -m pytest`", {},
              step.origin));
}

}  // namespace

Findings check_hardware(const Declared& declared, const HardwareFacts& facts) {
  Findings found;
  if (declared.has_exact_driver()) check_numbered_driver(declared, facts, found);
  const auto cuda = CudaVersion::parse(declared.cuda);
  if (!cuda) return found;
  if (!declared.gpu.empty() && declared.sm == 0) {
    std::vector<std::string> models;
    for (const auto& known : facts.gpus) models.push_back(known.first);
    const auto meant = likely_meant(declared.gpu, models);
    found.add(finding(Kind::unknown_gpu,
                      fmt::format("the compute capability of GPU '{}' is not known", declared.gpu),
                      (meant ? "did you mean " + *meant + "? If not, " : "") +
                          "give it under 'hardware' in the rules file"));
  }
  if (!facts.toolkits.contains(cuda->series())) {
    found.add(finding(Kind::unknown_toolkit,
                      fmt::format("the GPUs and driver of CUDA {} are not known", cuda->series()),
                      "give them under 'hardware' in the rules file"));
  }
  const auto toolkit = facts.toolkit_of(*cuda);
  const bool dropped = declared.sm > 0 && declared.sm < toolkit.oldest_sm;
  // Code for an older GPU of the same generation still runs.
  const bool too_new = toolkit.newest_sm > 0 && declared.sm / 10 > toolkit.newest_sm / 10;
  if (dropped || too_new) {
    found.add(finding(Kind::unsupported_gpu,
                      fmt::format("GPU {} has compute capability {}, and CUDA {} {} {}", declared.gpu,
                                  capability_text(declared.sm), cuda->series(),
                                  dropped ? "dropped all below" : "knows none above",
                                  capability_text(dropped ? toolkit.oldest_sm : toolkit.newest_sm)),
                      fmt::format("use {} toolkit or another GPU", dropped ? "an older" : "a newer")));
  }
  return found;
}

Findings check_row(const Cell& cell, const HardwareFacts& facts) {
  auto found = check_hardware(cell.declared, facts);
  if (const auto flaw = flaw_in_steps(cell); !flaw.empty())
    found.problems.insert(found.problems.begin(),
                          finding(Kind::no_steps, flaw, "correct the steps' selectors, or remove the row"));
  for (const auto& step : cell.steps) {
    if (step.sanitizer) {
      check_sanitizer(cell.declared, step.sanitizer->from, facts, found);
      check_sanitized_programs(step, step.sanitizer->only, found);
    }
    if (!step.lost_command || !step.junit.empty()) continue;
    found.add(finding(
        Kind::no_command, fmt::format("no alternative of step {}'s `run` gives this cell a command", step.id),
        "add one that does, or end the list with '' if it is meant to have none", {}, step.origin));
  }
  return found;
}

}  // namespace cumatrix::checks
