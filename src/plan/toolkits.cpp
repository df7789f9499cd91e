#include "plan/toolkits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/finding.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/index/manifest.hpp"

namespace cumatrix::plan {
namespace {

std::vector<ToolkitParts*> toolkit_parts_of(Cell& cell) {
  std::vector<ToolkitParts*> all;
  if (cell.toolkit) all.push_back(&*cell.toolkit);
  for (auto& step : cell.steps) {
    if (step.sanitizer && !step.sanitizer->from.components.empty()) all.push_back(&step.sanitizer->from);
  }
  return all;
}

/// One release's archives, by component and then platform.
using Manifest = std::map<std::string, std::map<std::string, ToolkitArchive>>;

Manifest manifest_of(const Listing& page) {
  Manifest manifest;
  for (const auto& file : page.files()) {
    const auto name = index::ArchiveName::parse(file.filename);
    manifest[name.component][name.platform] = {name.component, name.file, file.sha256};
  }
  return manifest;
}

template <class Map>
std::vector<std::string> names_in(const Map& map) {
  std::vector<std::string> names;
  for (const auto& entry : map) names.push_back(entry.first);
  return names;
}

std::string name_in_release(const std::string& component, const std::string& version,
                            const Manifest& manifest, const PackageFacts& facts) {
  for (const auto& change : facts.toolkit.changes) {
    if (!manifest.contains(component) && change.component == component &&
        change.cuda.contains(*Version::parse(version)))
      return change.is;
  }
  return component;
}

void pin_parts(ToolkitParts& parts, const Answer<Listing>& page, const Platform& target,
               const PackageFacts& facts, checks::Findings& found) {
  const auto lacks = [&](std::string message, std::string fix, std::string subject) {
    found.add(checks::finding(checks::Kind::no_toolkit, std::move(message), std::move(fix),
                              {std::move(subject)}, parts.origin));
  };
  parts.archives.clear();
  if (page.state == State::failed)
    return found.add(checks::finding(checks::Kind::index_failure, page.reason));
  if (!page.value) {
    return lacks(
        fmt::format("the toolkit's archives have no CUDA {0}: there is no redistrib_{0}.json", parts.version),
        dotted_numbers(parts.version).size() < 3 ? "give all three numbers of the version"
                                                 : "wait for that release, or use another",
        "cuda");
  }
  const auto manifest = manifest_of(*page.value);
  const auto platform = index::manifest_platform(target.os, target.arch);
  for (const auto& asked : parts.components) {
    const auto builds = manifest.find(name_in_release(asked, parts.version, manifest, facts));
    if (builds == manifest.end()) {
      const auto meant = likely_meant(asked, names_in(manifest));
      lacks(fmt::format("CUDA {} has no component {}", parts.version, asked),
            meant ? fmt::format("did you mean {}?", *meant) : "leave it out for this version, with `when`",
            asked);
    } else if (!builds->second.contains(platform)) {
      lacks(fmt::format("CUDA {} has no {} for {}\n  it has it for {}", parts.version, asked, platform,
                        list_in_words(names_in(builds->second))),
            "leave it out on this platform, with `when`", asked);
    } else if (std::ranges::count(parts.archives, builds->second.at(platform)) == 0) {
      parts.archives.push_back(builds->second.at(platform));
    }
  }
}

}  // namespace

void pin_toolkits(const Planner& planner, std::vector<Cell>& cells) {
  auto& index = planner.index();
  const auto address = [&](const Cell& cell, const ToolkitParts& parts) {
    return planner.options().addresses.apply(parts.index, cell.entry.row);
  };
  for (auto& cell : cells) {
    for (const auto* parts : toolkit_parts_of(cell)) index.listing(address(cell, *parts), parts->version);
  }
  for (auto& cell : cells) {
    for (auto* parts : toolkit_parts_of(cell)) {
      const auto from = address(cell, *parts);
      checks::Findings found;
      do {
        while (index.listing(from, parts->version).state == State::waiting && index.wait()) {
        }
        found = {};
        pin_parts(*parts, index.listing(from, parts->version), cell.target.platform,
                  planner.project().rules.package_facts, found);
      } while (!found.problems.empty() && index.revalidate(from, parts->version));
      auto& problems = cell.verdict->problems;
      for (auto& problem : found.problems) {
        if (std::ranges::count(problems, problem.cause, &Finding::cause) == 0)
          problems.push_back(std::move(problem));
      }
      cell.verdict->status = checks::status_with(problems, cell.is(Status::pending));
    }
  }
}

}  // namespace cumatrix::plan
