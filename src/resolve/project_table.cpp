#include "resolve/project_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "cumatrix/base/text.hpp"

namespace cumatrix::resolve {
namespace {

/// PEP 592 allows a yanked file under an exact pin. As in uv, only the user's own pins count.
bool allows_yanked(const Project& project, std::size_t release) {
  const auto pins_it = [&](const Root* root) {
    const std::vector<Specifier>& clauses = root->requirement.specifiers.clauses();
    return std::any_of(clauses.begin(), clauses.end(), [&](const Specifier& clause) {
      return clause.is_pin() && clause.version == project.version(release);
    });
  };
  return project.preferred == release || std::any_of(project.roots.begin(), project.roots.end(), pins_it) ||
         std::any_of(project.constraints.begin(), project.constraints.end(), pins_it);
}

std::string metadata_fault(const Project& project, const Version& version, const CoreMetadata& metadata) {
  if (!metadata.fault.empty()) return metadata.fault;
  // Wheels that are renamed after the build have a local label in their file name alone.
  if (metadata.name == project.name &&
      (metadata.version == version || is_relabelled(metadata.version, version))) {
    return {};
  }
  return fmt::format("it is that of {} {}", metadata.name, metadata.version.to_string());
}

bool is_left_out(const Request& request, const std::string& name) {
  return std::ranges::any_of(request.left_out,
                             [&](const std::string& glob) { return glob_match(glob, name); }) &&
         std::ranges::none_of(request.roots, [&](const Root& root) { return root.requirement.name == name; });
}

}  // namespace

VersionSet matching(const Project& project, const Requirement& requirement) {
  VersionSet set = VersionSet::none(project.releases);
  if (!requirement.url.empty() && !project.from_sources) return set;
  if (project.unbuilt || requirement.specifiers.empty()) return VersionSet::any_release(project.releases);
  for (std::size_t release = 0; release < project.releases; ++release) {
    if (requirement.specifiers.contains(project.version(release))) set.insert(release);
  }
  return set;
}

ProjectTable::ProjectTable(Request request, Provider& provider)
    : m_request(std::move(request)), m_provider(provider), m_tags(m_request.target) {
  const auto elsewhere = [&](const Root& root) { return !root.requirement.applies(m_request.environment); };
  std::erase_if(m_request.roots, elsewhere);
  std::erase_if(m_request.constraints, elsewhere);
  for (const Root& root : m_request.roots) {
    Project& named = project(root.requirement.name);
    named.roots.push_back(&root);
    named.direct = true;
  }
  for (const Root& root : m_request.constraints) project(root.requirement.name).constraints.push_back(&root);
}

Project& ProjectTable::project(const std::string& name) {
  const auto [entry, is_new] = m_projects.try_emplace(name);
  Project& project = entry->second;
  if (is_new) {
    project.name = name;
    project.unbuilt = m_request.unbuilt_artifacts.contains(name);
    project.from_sources = m_request.from_sources.contains(name);
    project.artifact = project.unbuilt || m_request.artifacts.contains(name);
  }
  return project;
}

State ProjectTable::list(Project& project) {
  if (project.listing.state != State::waiting) return project.listing.state;
  if (project.unbuilt) {
    // A listing of one release, which has no wheel to choose or to fetch.
    const std::vector<DistributionFile> files = {{.filename = project.name + "-0.tar.gz"}};
    project.listing = {State::ready, std::make_shared<const Listing>(project.name, files)};
    const CoreMetadata metadata{.name = project.name,
                                .requires_dist = m_request.unbuilt_artifacts.at(project.name)};
    project.candidates[0] = {.refusal = Refusal::none,
                             .metadata = {State::ready, std::make_shared<const CoreMetadata>(metadata)}};
  } else {
    project.listing = m_provider.listing(project.name);
  }
  if (project.listed()) on_listed(project);
  return project.listing.state;
}

void ProjectTable::on_listed(Project& project) const {
  if (project.listing.state == State::ready) {
    const Listing& listing = *project.listing.value;
    project.releases = listing.releases().size();
    const auto preferred = m_request.preferred.find(project.name);
    const Listing::Release* release =
        preferred == m_request.preferred.end() ? nullptr : listing.find(preferred->second);
    if (release != nullptr) project.preferred = static_cast<std::size_t>(release - listing.releases().data());
  }
  project.permitted = VersionSet::any_release(project.releases);
  for (const Root* root : project.roots) project.permitted &= matching(project, root->requirement);
  for (const Root* root : project.constraints) project.permitted &= matching(project, root->requirement);
}

State ProjectTable::fetch(Project& project, std::size_t release) {
  Candidate& chosen = candidate(project, release);
  chosen.asked = true;
  if (chosen.metadata.state != State::waiting) return chosen.metadata.state;
  chosen.metadata = m_provider.metadata(project.name, *chosen.wheel->file);
  if (chosen.metadata.state == State::absent) {
    chosen.metadata = {State::failed, nullptr, chosen.wheel->file->filename + " is listed but not there"};
  }
  if (chosen.metadata.state != State::ready) return chosen.metadata.state;

  const CoreMetadata& metadata = *chosen.metadata.value;
  chosen.fault = metadata_fault(project, project.version(release), metadata);
  if (!chosen.fault.empty()) {
    chosen.metadata_refusal = Refusal::bad_metadata;
  } else if (!metadata.requires_python.contains(m_request.python)) {
    chosen.metadata_refusal = Refusal::requires_python;
  }
  return State::ready;
}

Refusal ProjectTable::refusal_of(const Project& project, std::size_t release,
                                 const Listing::Wheel& wheel) const {
  if (!m_tags.rank(*wheel.tags)) return Refusal::no_wheel;
  if (wheel.requires_python != nullptr && !wheel.requires_python->contains(m_request.python)) {
    return Refusal::requires_python;
  }
  const auto& uploaded = wheel.file->upload_time;
  if (m_request.exclude_newer && uploaded && *uploaded >= *m_request.exclude_newer && !project.artifact) {
    return Refusal::too_new;
  }
  return wheel.file->yanked && !allows_yanked(project, release) ? Refusal::yanked : Refusal::none;
}

Candidate& ProjectTable::candidate(Project& project, std::size_t release) const {
  const auto [entry, is_new] = project.candidates.try_emplace(release);
  Candidate& candidate = entry->second;
  if (!is_new) return candidate;
  // The file name settles a tie, so that the order of the page does not.
  const auto merit = [&](Refusal refusal, const Listing::Wheel& wheel) {
    return std::make_tuple(refusal, !wheel.file->yanked, -*m_tags.rank(*wheel.tags),
                           BuildTag::parse(wheel.build), std::string_view(wheel.file->filename));
  };
  for (const Listing::Wheel& wheel : project.release(release).wheels) {
    const Refusal refusal = refusal_of(project, release, wheel);
    if (refusal == Refusal::no_wheel) continue;
    if (candidate.wheel == nullptr || merit(refusal, wheel) > merit(candidate.refusal, *candidate.wheel)) {
      candidate.refusal = refusal;
      candidate.wheel = &wheel;
    }
  }
  return candidate;
}

const SpecifierSet* ProjectTable::other_python(const Project& project, std::size_t release) const {
  const std::vector<Listing::Wheel>& wheels = project.release(release).wheels;
  const bool all = std::all_of(wheels.begin(), wheels.end(), [&](const Listing::Wheel& wheel) {
    return wheel.requires_python != nullptr && !wheel.requires_python->contains(m_request.python);
  });
  return all && !wheels.empty() ? wheels.front().requires_python : nullptr;
}

bool ProjectTable::prefers_oldest(const Project& project) const {
  return m_request.prefer == Prefer::oldest || (m_request.prefer == Prefer::oldest_direct && project.direct);
}

bool ProjectTable::is_deferred(const Project& project, std::size_t release) const {
  return !m_request.prereleases && project.version(release).is_prerelease();
}

bool ProjectTable::comes_before(const Project& project, std::size_t left, std::size_t right) const {
  if (is_deferred(project, left) != is_deferred(project, right)) return is_deferred(project, right);
  return prefers_oldest(project) ? left < right : left > right;
}

std::optional<std::size_t> ProjectTable::best(Project& project, const VersionSet& among) const {
  const auto usable = [&](std::size_t release) {
    return candidate(project, release).refusal == Refusal::none;
  };
  if (project.preferred && among.contains(*project.preferred) && usable(*project.preferred))
    return project.preferred;
  for (const bool deferred : {false, true}) {
    for (std::size_t i = 0; i < project.releases; ++i) {
      const std::size_t release = prefers_oldest(project) ? i : project.releases - 1 - i;
      if (among.contains(release) && is_deferred(project, release) == deferred && usable(release))
        return release;
    }
  }
  return std::nullopt;
}

std::vector<const Requirement*> ProjectTable::dependencies(Project& project, std::size_t release,
                                                           std::string_view extra) const {
  std::vector<const Requirement*> result;
  const auto no_deps = [](const Root* root) { return root->no_deps; };
  if (!project.roots.empty() && std::all_of(project.roots.begin(), project.roots.end(), no_deps))
    return result;
  for (const Requirement& requirement : candidate(project, release).metadata.value->requires_dist) {
    if (is_left_out(m_request, requirement.name)) continue;
    const bool always = requirement.applies(m_request.environment);
    if (extra.empty() ? always : !always && requirement.applies(m_request.environment, extra)) {
      result.push_back(&requirement);
    }
  }
  return result;
}

}  // namespace cumatrix::resolve
