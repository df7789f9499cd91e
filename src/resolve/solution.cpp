#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "resolve/results.hpp"
#include "resolve/wording.hpp"

namespace cumatrix::resolve {
namespace {

/// Walks from the roots, to learn who required what.
std::map<std::string, Resolved> collect_packages(ProjectTable& table, const Selection& selection) {
  std::map<std::string, Resolved> packages;
  std::deque<Requirer> open;
  for (const Root& root : table.request().roots)
    open.push_back({.origin = root.origin, .requirement = &root.requirement});
  for (; !open.empty(); open.pop_front()) {
    const Requirement& requirement = *open.front().requirement;
    Project& project = table.project(requirement.name);
    const std::size_t release = selection.at(&project);
    const auto follow = [&](const std::string& extra) {
      for (const Requirement* dependency : table.dependencies(project, release, extra)) {
        open.push_back({.package = project.name, .extra = extra, .requirement = dependency});
      }
    };
    Resolved& package = packages[project.name];
    if (package.required_by.empty()) {
      const Candidate& candidate = table.candidate(project, release);
      package = {.name = project.name,
                 .version = project.version(release),
                 .file = project.unbuilt ? nullptr : candidate.wheel->file,
                 .metadata = candidate.metadata.value};
      follow({});
    }
    package.required_by.push_back(open.front());
    for (const std::string& extra : requirement.extras) {
      const auto position = std::lower_bound(package.extras.begin(), package.extras.end(), extra);
      if (position != package.extras.end() && *position == extra) continue;
      package.extras.insert(position, extra);
      follow(extra);
    }
  }
  return packages;
}

void note_file(const ProjectTable& table, const Project& project, const Resolved& package,
               std::vector<Note>& notes) {
  const std::string subject = package.name + ' ' + package.version.to_string();
  if (package.file->yanked) {
    notes.push_back({Note::Kind::yanked, package.name, subject + " is " + describe_yank(*package.file)});
  }
  if (table.request().exclude_newer && !package.file->upload_time && !project.artifact) {
    notes.push_back(
        {Note::Kind::undated, package.name,
         fmt::format("{} gives no upload time for {}, so it may be newer than {}", table.source_of(project),
                     subject, format_timestamp(*table.request().exclude_newer))});
  }
  const std::vector<std::string>& provided = package.metadata->provides_extra;
  for (const std::string& extra : package.extras) {
    if (std::find(provided.begin(), provided.end(), extra) != provided.end()) continue;
    notes.push_back({Note::Kind::missing_extra, package.name,
                     fmt::format("{} has no extra '{}'; it has {}", subject, extra,
                                 provided.empty() ? "none" : list_in_words(provided))});
  }
}

/// A release that has dropped the target's Python is not waiting for a wheel.
bool lacks_only_a_wheel(const ProjectTable& table, Project& project, std::size_t release) {
  return table.candidate(project, release).refusal == Refusal::no_wheel &&
         table.other_python(project, release) == nullptr;
}

/// How that release lacks a wheel, itself or in a dependency; empty if it does not.
std::string missing_wheel(ProjectTable& table, Project& project, std::size_t release,
                          const Resolved& package) {
  const Candidate& candidate = table.candidate(project, release);
  if (lacks_only_a_wheel(table, project, release)) return describe_refusal(table, project, release);
  for (const std::string& extra : candidate.expanded) {
    if (!extra.empty() && !std::binary_search(package.extras.begin(), package.extras.end(), extra)) continue;
    for (const Requirement* requirement : table.dependencies(project, release, extra)) {
      Project& needed = table.project(requirement->name);
      const std::vector<std::size_t> fitting = (matching(needed, *requirement) & needed.permitted).members();
      const auto lacks = [&](std::size_t one) { return lacks_only_a_wheel(table, needed, one); };
      if (fitting.empty() || !std::all_of(fitting.begin(), fitting.end(), lacks)) continue;
      return fmt::format("needs {}, which has no wheel for {}", requirement->to_string_without_marker(),
                         describe_target(table.tags()));
    }
  }
  return {};
}

/// Of the releases that every requirement allows and that come before the one taken.
void note_passed_over(ProjectTable& table, Project& project, std::size_t taken, const Resolved& package,
                      std::vector<Note>& notes) {
  if (project.preferred == taken) return;
  const auto message = [&](std::size_t release, const std::string& reason) {
    return fmt::format("{} is taken because {} {}", describe_releases(project, {taken}),
                       project.version(release).to_string(), reason);
  };
  Note older{.kind = Note::Kind::older_version, .package = package.name};
  Note faulty{.kind = Note::Kind::bad_metadata, .package = package.name};
  for (std::size_t release = project.releases; release-- > 0;) {
    const auto allows = [&](const Requirer& by) {
      return by.requirement->specifiers.contains(project.version(release));
    };
    if (!project.permitted.contains(release) || !table.comes_before(project, release, taken)) continue;
    if (!std::all_of(package.required_by.begin(), package.required_by.end(), allows)) continue;
    if (table.candidate(project, release).known_refusal() == Refusal::bad_metadata &&
        faulty.message.empty()) {
      faulty.message = message(release, describe_refusal(table, project, release));
    }
    if (release < taken || table.prefers_oldest(project)) continue;
    if (const std::string reason = missing_wheel(table, project, release, package); !reason.empty()) {
      if (older.message.empty()) older.message = message(release, reason);
      older.passed_over.push_back(project.version(release));
    }
  }
  if (!older.message.empty()) notes.push_back(std::move(older));
  if (!faulty.message.empty()) notes.push_back(std::move(faulty));
}

}  // namespace

Solution make_solution(ProjectTable& table, const Selection& selection) {
  Solution solution;
  for (auto& [name, package] : collect_packages(table, selection)) {
    Project& project = table.project(name);
    if (!project.unbuilt) {
      note_file(table, project, package, solution.notes);
      note_passed_over(table, project, selection.at(&project), package, solution.notes);
    }
    solution.packages.push_back(std::move(package));
  }
  return solution;
}

std::string_view to_string(Note::Kind kind) {
  switch (kind) {
    case Note::Kind::yanked: return "yanked";
    case Note::Kind::missing_extra: return "missing-extra";
    case Note::Kind::older_version: return "older-version";
    case Note::Kind::bad_metadata: return "bad-metadata";
    case Note::Kind::undated: break;
  }
  return "undated";
}

}  // namespace cumatrix::resolve
