#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/packaging/name.hpp"
#include "plan/resolution/resolution.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

Explanation::Choice choice_with_releases(Resolution& resolution, std::size_t step, const std::string& name,
                                         Explanation::State state) {
  Explanation::Choice choice{.package = name, .state = state, .source = resolution.provider.source_of(name)};
  for (const auto& release : resolution.solvers[step].explain(name)) {
    choice.releases.push_back({release.version.to_string(), release.refusal});
    for (const auto& file : release.files)
      choice.releases.back().files.emplace_back(file.file->filename, file.refusal);
  }
  return choice;
}

Explanation::Choice choice_of(Resolution& resolution, std::size_t step, const resolve::Resolved& resolved) {
  using enum Explanation::State;
  if (!resolved.file) return {resolved.name, not_built};
  const auto& changes = resolution.steps[step].changes;
  if (std::none_of(changes.begin(), changes.end(), [&](const Package& p) { return p.name == resolved.name; }))
    return {resolved.name, stays, resolved.version.to_string()};
  auto choice = choice_with_releases(resolution, step, resolved.name, added);
  choice.version = resolved.version.to_string();
  for (const auto& by : resolved.required_by) {
    choice.asked_for.emplace_back(
        by.package.empty() ? by.origin : by.package + (by.extra.empty() ? "" : "[" + by.extra + "]"),
        by.requirement->to_string_without_marker());
  }
  return choice;
}

}  // namespace

Explanation Planner::explain(const Cell& planned, const std::string& package) {
  Resolution resolution(m_resolutions->shared, planned, true);
  m_resolutions->finish({&resolution});
  const auto only = normalize_name(package);
  const TagSet tags(tag_target_of(planned.target));
  Explanation explanation{std::string(tags.abi()), std::string(tags.platform()), !only.empty()};
  explanation.steps.resize(planned.steps.size());
  for (std::size_t step = 0; step < std::min(planned.steps.size(), resolution.solvers.size()); ++step) {
    auto& choices = explanation.steps[step];
    if (const auto* solution = std::get_if<resolve::Solution>(&resolution.solvers[step].advance())) {
      for (const auto& resolved : solution->packages) {
        if (only.empty() || resolved.name == only) choices.push_back(choice_of(resolution, step, resolved));
      }
    } else if (resolution.conflict) {
      for (const auto& name : resolution.conflict->packages) {
        if (name == (only.empty() ? resolution.conflict->package : only))
          choices.push_back(choice_with_releases(resolution, step, name, Explanation::State::in_conflict));
      }
    }
  }
  const auto& steps = explanation.steps;
  if (!only.empty() && std::all_of(steps.begin(), steps.end(), [](const auto& step) { return step.empty(); }))
    throw InputError({"--package"}, fmt::format("{} has no part in this cell", only));
  return explanation;
}

}  // namespace cumatrix::plan
