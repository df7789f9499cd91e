#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumatrix/packaging/tags.hpp"
#include "cumatrix/resolve/provider.hpp"
#include "cumatrix/resolve/request.hpp"
#include "resolve/version_set.hpp"

namespace cumatrix::resolve {

/// Why a target cannot take a file. Of a release's files, the one that comes furthest speaks for it.
enum class Refusal { no_wheel, requires_python, too_new, yanked, bad_metadata, none };

/// One release as the target sees it.
struct Candidate {
  /// From the page alone. What metadata shows is kept apart, since whether it has been read by a given
  /// moment depends on the network, and no choice may.
  Refusal refusal = Refusal::no_wheel;
  const Listing::Wheel* wheel = nullptr;  ///< The best one; null for `no_wheel` and for an unbuilt artifact.

  bool asked = false;
  Answer<CoreMetadata> metadata;
  Refusal metadata_refusal = Refusal::none;
  std::string fault;  ///< Of `bad_metadata`.

  bool expected = false;  ///< The provider was told that it will probably be taken.
  bool tried = false;     ///< The search itself has read the metadata.
  /// The extras, and "" for the release itself, whose dependencies the search has listed and made rules of.
  std::set<std::string> expanded;

  Refusal known_refusal() const { return tried ? metadata_refusal : refusal; }
};

/// One project as a request sees it. Its releases go by their index in the listing.
struct Project {
  std::string name;
  std::vector<const Root*> roots;  ///< Those whose markers hold, as with `constraints`.
  std::vector<const Root*> constraints;
  bool unbuilt = false;
  bool from_sources = false;
  bool artifact = false;  ///< True of unbuilt ones too.
  bool direct = false;    ///< For Prefer::oldest_direct.

  /// The members below are set once this is ready or absent. An absent project has no releases.
  Answer<Listing> listing;
  std::size_t releases = 0;
  VersionSet permitted;  ///< By its roots and constraints.
  std::optional<std::size_t> preferred;
  std::map<std::size_t, Candidate> candidates;

  bool listed() const { return listing.state == State::ready || listing.state == State::absent; }
  const Listing::Release& release(std::size_t index) const { return listing.value->releases()[index]; }
  const Version& version(std::size_t index) const { return release(index).version; }
};

/// All that one resolution knows of its projects, and the rules for taking their files.
class ProjectTable {
public:
  ProjectTable(Request request, Provider& provider);
  ProjectTable(const ProjectTable&) = delete;
  ProjectTable& operator=(const ProjectTable&) = delete;

  const Request& request() const { return m_request; }
  const TagSet& tags() const { return m_tags; }
  std::string source_of(const Project& project) const { return m_provider.source_of(project.name); }

  /// Asks nothing. The reference stays valid.
  Project& project(const std::string& name);
  /// These two ask the provider unless it has answered. fetch() is for a candidate with no refusal.
  State list(Project& project);
  State fetch(Project& project, std::size_t release);
  /// Tells the provider, once, that the release will probably be taken.
  void expect(Project& project, std::size_t release) {
    Candidate& likely = candidate(project, release);
    if (likely.wheel && !std::exchange(likely.expected, true))
      m_provider.expect(project.name, *likely.wheel->file);
  }

  Candidate& candidate(Project& project, std::size_t release) const;
  Refusal refusal_of(const Project& project, std::size_t release, const Listing::Wheel& wheel) const;
  /// The Requires-Python by which all the release's wheels, whatever their tags, shut the target out; or
  /// null.
  const SpecifierSet* other_python(const Project& project, std::size_t release) const;
  /// The first of `among` to try that the page does not refuse.
  std::optional<std::size_t> best(Project& project, const VersionSet& among) const;
  bool prefers_oldest(const Project& project) const;
  /// Whether, installed versions aside, `left` is tried before `right`.
  bool comes_before(const Project& project, std::size_t left, std::size_t right) const;

  /// What a fetched release needs on this target: itself for an empty `extra`, or what that extra adds.
  std::vector<const Requirement*> dependencies(Project& project, std::size_t release,
                                               std::string_view extra) const;

private:
  void on_listed(Project& project) const;
  bool is_deferred(const Project& project, std::size_t release) const;

  Request m_request;
  Provider& m_provider;
  TagSet m_tags;
  std::map<std::string, Project> m_projects;
};

/// The releases of a listed project that meet the requirement.
VersionSet matching(const Project& project, const Requirement& requirement);

}  // namespace cumatrix::resolve
