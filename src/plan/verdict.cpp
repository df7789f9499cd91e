#include "plan/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/plan/stack_checks.hpp"
#include "plan/step_request.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

void add_once(std::vector<Finding>& findings, const Finding& finding) {
  const auto same = [&](const Finding& other) {
    return other.kind == finding.kind && other.cause == finding.cause;
  };
  if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(finding);
}

/// Replaces each {resolved.NAME} whose package is there, and returns the names of the others.
std::vector<std::string> fill_resolved(std::string& text, const std::vector<Package>& environment) {
  const auto opening = fmt::format("{{{}", rules::Rules::k_resolved);
  std::vector<std::string> absent;
  for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at + 1)) {
    const auto end = text.find('}', at);
    if (end == std::string::npos || (at > 0 && text[at - 1] == '$')) continue;
    const auto name = normalize_name(text.substr(at + opening.size(), end - at - opening.size()));
    const auto package = std::find_if(environment.begin(), environment.end(),
                                      [&](const Package& p) { return p.name == name; });
    if (package == environment.end()) {
      absent.push_back(name);
    } else {
      text.replace(at, end + 1 - at, package->version);
    }
  }
  return absent;
}

std::vector<std::string> fill_resolved(Step& step, const std::vector<Package>& environment) {
  std::vector<std::string*> texts{&step.run, &step.dir};
  for (auto& variable : step.env) texts.push_back(&variable.second);
  std::vector<std::string> absent;
  for (auto* text : texts) {
    for (auto& name : fill_resolved(*text, environment)) absent.push_back(std::move(name));
  }
  return absent;
}

void check_placeholders(Step step, const ResolvedStep& resolved, Verdict& verdict) {
  for (const auto& name : fill_resolved(step, resolved.environment)) {
    const auto message =
        fmt::format("step {} names the version of {}, which is not installed by then", step.id, name);
    add_once(verdict.problems, {"not-installed", message, {}, step.origin, message});
  }
}

/// A row's TORCH_VER does nothing unless a rule reads it.
void check_torch_version(const Cell& cell, Verdict& verdict) {
  const auto wanted = cell.entry.row.get(row_key::torch_ver);
  if (wanted.empty()) return;
  const auto torch = std::find_if(verdict.packages.begin(), verdict.packages.end(),
                                  [](const Package& p) { return p.name == "torch"; });
  const auto pin = SpecifierSet::try_parse("==" + wanted + ".*");
  if (torch != verdict.packages.end() && (!pin || pin->contains(*Version::parse(torch->version)))) return;
  const auto message = fmt::format("the row has TORCH_VER {}, but gets {}", wanted,
                                   torch == verdict.packages.end() ? "no torch" : "torch " + torch->version);
  verdict.warnings.push_back(
      {"other-torch", message, {"require 'torch=={TORCH_VER}' in a rule"}, {}, message});
}

/// A wheel with no label, as from the default index, may be any variant.
void check_torch_label(const Cell& cell, const std::vector<Package>& packages, Verdict& verdict) {
  const auto wanted = cell.entry.row.get(row_key::torch_cuda);
  const auto said = [](const Finding& problem) { return problem.kind == "torch-cuda"; };
  if (!wanted.starts_with("cu") || std::any_of(verdict.problems.begin(), verdict.problems.end(), said))
    return;
  for (const auto& package : packages) {
    const auto label = package.name == "torch" ? Version::parse(package.version)->local() : "";
    if (label.empty() || split(label, '.').front() == wanted) continue;
    const auto message = fmt::format("the row has TORCH_CUDA {}, but gets torch {}", wanted, package.version);
    verdict.problems.push_back(
        {"torch-cuda", message, {"require 'torch=={TORCH_VER}+{TORCH_CUDA}' in a rule"}, {}, message});
  }
}

/// A wheel left over from an earlier build must not become the one under test unnoticed.
void check_artifact_versions(const Cell& cell, const WheelSources& wheels, Verdict& verdict) {
  for (const auto& package : verdict.packages) {
    const auto* folder = package.source.empty() ? nullptr : wheels.folder(package.source);
    if (!folder) continue;
    const TagSet tags(tag_target_of(cell.target));
    std::vector<std::string> versions;
    for (const auto& release : folder->listing(package.name)->releases()) {
      const auto fits = [&](const Listing::Wheel& wheel) { return tags.rank(*wheel.tags).has_value(); };
      if (std::any_of(release.wheels.begin(), release.wheels.end(), fits))
        versions.push_back(release.version.to_string());
    }
    if (versions.size() < 2) continue;
    const auto message = fmt::format("the wheel folder of {} has {} {}; this cell takes {}", package.source,
                                     package.name, list_in_words(versions), package.version);
    verdict.warnings.push_back(
        {"several-versions", message, {"remove the wheels of other builds"}, {}, message});
  }
}

/// The stack that the suite sees, and the last one, must be right; a user's own step may know better.
void check_steps(const Cell& cell, const Resolution& resolution, Verdict& verdict) {
  for (std::size_t i = resolution.steps.size(); i-- > 0;) {
    const auto& step = cell.steps[i];
    const bool binding = step.suite || i + 1 == cell.steps.size();
    if (!binding && step.run.empty()) continue;
    const auto found =
        check_stack(cell.declared, resolution.steps[i].environment, resolution.steps[i].torch_needs);
    for (const auto& warning : found.warnings) add_once(verdict.warnings, warning);
    for (auto problem : found.problems) {
      if (!binding) problem.message += fmt::format("\n  during step {}", step.id);
      add_once(binding ? verdict.problems : verdict.warnings, problem);
    }
  }
}

}  // namespace

void judge(Cell& cell, const Resolution& resolution, const WheelSources& wheels, const HardwareFacts& facts) {
  auto& verdict = cell.verdict.emplace(Verdict{.warnings = resolution.warnings});
  const bool pending = !unbuilt_artifacts(wheels, cell).empty();
  if (const auto flaw = cell.flaw_in_steps(); !flaw.empty())
    verdict.problems.push_back(
        {"no-steps", flaw, {"correct the steps' selectors, or remove the row"}, {}, flaw});
  for (const auto& found : check_hardware(cell.declared, facts)) {
    (found.impossible ? verdict.problems : verdict.warnings)
        .push_back({found.kind, found.message, {found.remedy}, {}, found.message});
  }
  check_steps(cell, resolution, verdict);
  if (!resolution.problem && !resolution.steps.empty())
    check_torch_label(cell, resolution.steps.back().environment, verdict);
  for (std::size_t i = 0; i < resolution.steps.size() && !pending; ++i) {
    check_placeholders(cell.steps[i], resolution.steps[i], verdict);
  }

  const bool blocked = !verdict.problems.empty() || (resolution.problem && !resolution.unknown);
  if (resolution.problem) {
    verdict.problems.insert(resolution.unknown ? verdict.problems.end() : verdict.problems.begin(),
                            *resolution.problem);
  } else if (!resolution.steps.empty()) {
    verdict.packages = resolution.steps.back().environment;
    check_torch_version(cell, verdict);
    check_artifact_versions(cell, wheels, verdict);
  }
  verdict.status = blocked              ? Status::blocked
                   : resolution.unknown ? Status::unknown
                   : pending            ? Status::pending
                                        : Status::ready;
}

void complete_steps(Cell& cell, const Resolution& resolution) {
  for (std::size_t i = 0; i < resolution.steps.size(); ++i) {
    cell.steps[i].packages = resolution.steps[i].changes;
    fill_resolved(cell.steps[i], resolution.steps[i].environment);
  }
}

void compare_neighbours(std::vector<Cell>& cells,
                        const std::vector<std::shared_ptr<Resolution>>& resolutions) {
  std::set<std::pair<std::string, std::string>> taken;
  for (const auto& cell : cells) {
    for (const auto& package : cell.verdict->packages) taken.emplace(package.name, package.version);
  }
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].verdict->packages.empty()) continue;
    for (const auto& note : resolutions[i]->older_versions) {
      const auto newer = std::find_if(
          note.passed_over.begin(), note.passed_over.end(),
          [&](const Version& version) { return taken.contains({note.package, version.to_string()}); });
      if (newer == note.passed_over.end()) continue;
      add_once(cells[i].verdict->warnings,
               {.kind = "older-version",
                .message = fmt::format("{}\n  other cells get {}", note.message, newer->to_string()),
                .cause = note.message});
    }
  }
}

}  // namespace cumatrix::plan
