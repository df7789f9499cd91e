#include "plan/resolution/resolved_cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"
#include "plan/resolution/step_request.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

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
  if (step.checkout) texts.push_back(&step.checkout->ref);
  for (auto& variable : step.env) texts.push_back(&variable.second);
  std::vector<std::string> absent;
  for (auto* text : texts) {
    for (auto& name : fill_resolved(*text, environment)) absent.push_back(std::move(name));
  }
  return absent;
}

std::string variant_in(const Cell& cell, const std::string& name) {
  for (const auto& step : cell.steps) {
    for (const auto& install : step.installs) {
      const auto artifact = std::ranges::find(install.artifacts, name, &Artifact::name);
      if (artifact != install.artifacts.end()) return artifact->variant;
    }
  }
  return {};
}

std::vector<std::string> versions_that_fit(const Listing& listing, const Target& target) {
  const TagSet tags(tag_target_of(target));
  const auto fits = [&](const Listing::Wheel& wheel) { return tags.rank(*wheel.tags).has_value(); };
  std::vector<std::string> versions;
  for (const auto& release : listing.releases()) {
    if (std::ranges::any_of(release.wheels, fits)) versions.push_back(release.version.to_string());
  }
  return versions;
}

}  // namespace

void give_verdict(Cell& cell, const Resolution& resolution, const WheelSources& wheels,
                  const rules::Rules& rules) {
  checks::CellFacts facts{.pending = !unbuilt_artifacts(wheels, cell).empty()};
  for (std::size_t i = 0; i < resolution.steps.size(); ++i) {
    auto step = cell.steps[i];
    facts.unfilled[step.id] = fill_resolved(step, resolution.steps[i].environment);
    for (const auto& package : resolution.steps[i].changes) {
      if (const auto* folder = package.source.empty() ? nullptr : wheels.folder(package.source))
        facts.built_versions[package.name] = versions_that_fit(
            *of_variant(folder->listing(package.name), variant_in(cell, package.name)), cell.target);
    }
  }
  cell.verdict = checks::check_cell(cell, resolution, facts, rules.hardware, rules.package_facts);
}

void complete_steps(Cell& cell, const Resolution& resolution) {
  for (std::size_t i = 0; i < resolution.steps.size(); ++i) {
    cell.steps[i].packages = resolution.steps[i].changes;
    if (const auto taken = resolution.checkouts.find(cell.steps[i].id); taken != resolution.checkouts.end())
      cell.steps[i].checkout = taken->second;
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
      auto warning = checks::finding(
          checks::Kind::older_version,
          fmt::format("{}\n  other cells get {}", note.message, newer->to_string()), {}, {note.package});
      warning.cause = note.message;
      auto& warnings = cells[i].verdict->warnings;
      if (std::ranges::find(warnings, warning) == warnings.end()) warnings.push_back(std::move(warning));
    }
  }
}

}  // namespace cumatrix::plan
