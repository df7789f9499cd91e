#include "plan/unnamed_builds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/finding.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"

namespace cumatrix::plan {
namespace {

/// Of the groups that some step installs. A placeholder becomes `*`.
std::vector<std::string> artifact_globs(const rules::Rules& rules) {
  std::vector<std::string> globs;
  for (const auto& group : rules.install) {
    const auto installs_it = [&](const auto& step) {
      return std::ranges::count(step.install, group.name) > 0;
    };
    if (!rules.steps.empty() && std::ranges::none_of(rules.steps, installs_it)) continue;
    for (const auto& rule : group.rules) {
      for (const auto& artifact : rule.artifacts) {
        const auto text = artifact.render([](const std::string&) { return "*"; });
        globs.push_back(normalize_name(trim(text.substr(0, text.find('[')))));
      }
    }
  }
  return globs;
}

const Package* published_in(const Cell& cell, const std::string& name) {
  for (const auto& step : cell.steps) {
    const auto found = std::ranges::find(step.packages, name, &Package::name);
    if (found != step.packages.end() && found->source.empty()) return &*found;
  }
  return nullptr;
}

/// `ready` if the index lists this very file. A cached page may be older than a download.
Answer<Listing> ask_about(index::Index& index, const IndexRef& from, const std::string& name,
                          const DistributionFile& wheel) {
  const auto is_it = [&](const DistributionFile& file) {
    return file.filename == wheel.filename && (file.sha256.empty() || file.sha256 == wheel.sha256);
  };
  do {
    while (index.listing(from, name).state == State::waiting && index.wait()) {
    }
    const auto& page = index.listing(from, name);
    if (page.state == State::failed || (page.value && std::ranges::any_of(page.value->files(), is_it)))
      return page;
  } while (index.revalidate(from, name));
  return {State::absent};
}

Finding unnamed_build(const std::string& name, const DistributionFile& wheel, const Package* published) {
  return checks::finding(
      checks::Kind::unnamed_build,
      fmt::format(
          "--wheels has {}, which the index does not list and no rule names as an artifact\n  {}",
          wheel.filename,
          published ? fmt::format("the cell would test the published {} {} instead", name, published->version)
                    : "the cell would not install it"),
      fmt::format("write `artifact: {}` in a group that a step installs, or take the wheel out of the folder",
                  name),
      {name}, {"--wheels"});
}

}  // namespace

void find_unnamed_builds(const Planner& planner, const WheelSources& wheels, std::vector<Cell>& cells) {
  const auto* folder = wheels.folder(WheelSources::k_main);
  if (!folder || folder == planner.release()) return;
  const auto globs = artifact_globs(planner.project().rules);
  for (const auto& name : folder->projects()) {
    if (std::ranges::any_of(globs, [&](const auto& glob) { return glob_match(glob, name); })) continue;
    const bool is_a_dependency =
        std::ranges::any_of(cells, [&](const Cell& c) { return published_in(c, name); });
    for (auto& cell : cells) {
      const auto* published = published_in(cell, name);
      if (!cell.verdict->problems.empty() || (!published && (!globs.empty() || is_a_dependency))) continue;
      const auto* wheel = best_wheel(*folder->listing(name), cell.target);
      // A label such as +cu130 on a wheel that no cell here wants shows a download from another index.
      if (!wheel ||
          (!published && !planner.project().rules.indexes.empty() && glob_match("*+*", wheel->filename)))
        continue;
      const auto* from = published ? cell.find_index(published->index) : &cell.default_index;
      const auto said =
          ask_about(planner.index(), planner.options().addresses.apply(*from, cell.entry.row), name, *wheel);
      if (said.state == State::absent) {
        cell.verdict->problems.push_back(unnamed_build(name, *wheel, published));
      } else if (said.state == State::failed && !planner.index().replay_date()) {
        cell.verdict->problems.push_back(checks::finding(checks::Kind::index_failure, said.reason));
      }
      cell.verdict->status = checks::status_with(cell.verdict->problems, cell.is(Status::pending));
    }
  }
}

}  // namespace cumatrix::plan
