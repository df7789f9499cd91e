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
    for (const Requirer& by : package.required_by) {
      if (std::ranges::count(by.requirement->extras, extra) > 0) notes.back().named_by.push_back(by.package);
    }
  }
}

/// A release that has dropped the target's Python is not waiting for a wheel.
bool lacks_only_a_wheel(const ProjectTable& table, Project& project, std::size_t release) {
  return table.candidate(project, release).refusal == Refusal::no_wheel &&
         table.other_python(project, release) == nullptr;
}

/// The requirements of that release which no wheel for the target meets, though some release would.
std::vector<const Requirement*> needs_without_a_wheel(ProjectTable& table, Project& project,
                                                      std::size_t release, const Resolved& package) {
  std::vector<const Requirement*> needs;
  for (const std::string& extra : table.candidate(project, release).expanded) {
    if (!extra.empty() && !std::binary_search(package.extras.begin(), package.extras.end(), extra)) continue;
    for (const Requirement* requirement : table.dependencies(project, release, extra)) {
      Project& needed = table.project(requirement->name);
      const std::vector<std::size_t> fitting = (matching(needed, *requirement) & needed.permitted).members();
      const auto lacks = [&](std::size_t one) { return lacks_only_a_wheel(table, needed, one); };
      if (!fitting.empty() && std::ranges::all_of(fitting, lacks)) needs.push_back(requirement);
    }
  }
  return needs;
}

/// How that release lacks a wheel, itself or in a dependency; empty if it does not.
std::string missing_wheel(ProjectTable& table, Project& project, std::size_t release,
                          const Resolved& package) {
  if (lacks_only_a_wheel(table, project, release)) return describe_refusal(table, project, release);
  const auto needs = needs_without_a_wheel(table, project, release, package);
  if (needs.empty()) return {};
  return fmt::format("needs {}, which has no wheel for {}", needs.front()->to_string_without_marker(),
                     describe_target(table.tags()));
}

/// How pip would get that release by building an sdist, its own or a dependency's; empty if it would not.
std::string sdist_to_build(ProjectTable& table, Project& project, std::size_t release,
                           const Resolved& package) {
  const auto has_sdist = [&](const Project& of, std::size_t one) {
    return std::ranges::any_of(of.release(one).sdists,
                               [&](const auto* file) { return table.request().is_offered(*file); });
  };
  const auto only = [&] {
    return fmt::format("has only an sdist for {}, which pip would build", describe_target(table.tags()));
  };
  if (table.candidate(project, release).refusal != Refusal::none)
    return has_sdist(project, release) ? only() : "";
  const auto needs = needs_without_a_wheel(table, project, release, package);
  const auto can_be_built = [&](const Requirement* need) {
    const Project& needed = table.project(need->name);
    return std::ranges::any_of((matching(needed, *need) & needed.permitted).members(),
                               [&](std::size_t one) { return has_sdist(needed, one); });
  };
  if (needs.empty() || !std::ranges::all_of(needs, can_be_built)) return {};
  return fmt::format("needs {}, and that {}", needs.front()->to_string_without_marker(), only());
}

bool all_allow(const Project& project, std::size_t release, const Resolved& package) {
  return project.permitted.contains(release) &&
         std::ranges::all_of(package.required_by, [&](const Requirer& by) {
           return by.requirement->specifiers.contains(project.version(release));
         });
}

/// The releases that every requirement allows and that come before the one taken, newest first.
std::vector<std::size_t> passed_over(const ProjectTable& table, const Project& project, std::size_t taken,
                                     const Resolved& package) {
  std::vector<std::size_t> better;
  for (std::size_t release = project.releases; project.preferred != taken && release-- > 0;) {
    if (table.comes_before(project, release, taken) && all_allow(project, release, package))
      better.push_back(release);
  }
  return better;
}

/// As pip reads them: any clause but != that names a pre-release.
bool asks_for_prereleases(const Project& project, const Resolved& package) {
  const auto names_one = [](const Requirement& requirement) {
    return std::ranges::any_of(requirement.specifiers.clauses(), [](const Specifier& clause) {
      return clause.op != Specifier::Op::not_equal && clause.version.is_prerelease();
    });
  };
  return std::ranges::any_of(package.required_by,
                             [&](const Requirer& by) { return names_one(*by.requirement); }) ||
         std::ranges::any_of(project.constraints,
                             [&](const Root* root) { return names_one(root->requirement); });
}

/// The pre-releases that pip tries before it meets a wheel, and that we ranked after the one taken.
std::vector<std::size_t> prereleases_that_pip_tries(const ProjectTable& table, Project& project,
                                                    std::size_t taken, const Resolved& package) {
  std::vector<std::size_t> tried;
  if (project.preferred == taken || !asks_for_prereleases(project, package)) return tried;
  for (std::size_t release = project.releases; --release > taken;) {
    if (table.comes_before(project, release, taken) || !all_allow(project, release, package)) continue;
    if (table.candidate(project, release).refusal == Refusal::none) break;
    tried.push_back(release);
  }
  return tried;
}

/// Where pip would end elsewhere than we do, or its user with something of no use. The first reason counts.
void note_fallback(ProjectTable& table, Project& project, std::size_t taken, const Resolved& package,
                   std::vector<Note>& notes) {
  if (table.prefers_oldest(project)) return;
  const auto stands = [](const DistributionFile* file) { return !file->yanked; };
  const auto note = [&](Note::Kind kind, std::size_t release, const std::string& text) {
    notes.push_back({kind, package.name,
                     fmt::format("{} is taken because {} {}", describe_releases(project, {taken}),
                                 project.version(release).to_string(), text)});
  };
  for (const std::size_t release : prereleases_that_pip_tries(table, project, taken, package)) {
    if (const auto how = sdist_to_build(table, project, release, package); !how.empty())
      return note(Note::Kind::newer_sdist, release, how);
  }
  auto better = passed_over(table, project, taken, package);
  std::ranges::sort(better, [&](std::size_t a, std::size_t b) { return table.comes_before(project, a, b); });
  std::optional<std::size_t> best;
  for (const std::size_t release : better) {
    const auto& files = project.release(release);
    const Refusal refusal = table.candidate(project, release).refusal;
    if (const auto how = sdist_to_build(table, project, release, package); !how.empty())
      return note(Note::Kind::newer_sdist, release, how);
    if (best || refusal == Refusal::too_new) continue;
    if (std::ranges::any_of(files.wheels, stands, &Listing::Wheel::file) ||
        std::ranges::any_of(files.sdists, stands))
      best = release;
  }
  if (!best) return;
  auto reason = describe_refusal(table, project, *best);
  if (reason.empty()) reason = missing_wheel(table, project, *best, package);
  if (reason.empty()) reason = "does not go with the other requirements";
  const auto tiny = [](const Version& version) {
    return version.compare_release(Version::from_release({0, 0, 1})) <= 0;
  };
  if (tiny(package.version) && !tiny(project.version(*best))) {
    note(Note::Kind::placeholder, *best, reason + "\n  so early a release most likely only holds the name");
  } else if (package.version.is_prerelease() && !project.version(*best).is_prerelease() &&
             !table.request().prereleases && !asks_for_prereleases(project, package)) {
    note(Note::Kind::unasked_prerelease, *best, reason + "\n  nothing asks for a pre-release");
  }
}

void note_passed_over(ProjectTable& table, Project& project, std::size_t taken, const Resolved& package,
                      std::vector<Note>& notes) {
  const auto message = [&](std::size_t release, const std::string& reason) {
    return fmt::format("{} is taken because {} {}", describe_releases(project, {taken}),
                       project.version(release).to_string(), reason);
  };
  Note older{.kind = Note::Kind::older_version, .package = package.name};
  Note faulty{.kind = Note::Kind::bad_metadata, .package = package.name};
  for (const std::size_t release : passed_over(table, project, taken, package)) {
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
      note_fallback(table, project, selection.at(&project), package, solution.notes);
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
    case Note::Kind::newer_sdist: return "newer-sdist";
    case Note::Kind::placeholder: return "placeholder";
    case Note::Kind::unasked_prerelease: return "unasked-prerelease";
    case Note::Kind::undated: break;
  }
  return "undated";
}

}  // namespace cumatrix::resolve
