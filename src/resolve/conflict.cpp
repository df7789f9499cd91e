#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "resolve/results.hpp"
#include "resolve/wording.hpp"

// A PubGrub proof reads badly once it has more than a few steps. What a user can act on is its leaves, so
// those are told: who needs what, from the roots downwards, and then what is missing.
namespace cumatrix::resolve {
namespace {

template <class Value>
void append_once(std::vector<Value>& values, Value value) {
  if (std::find(values.begin(), values.end(), value) == values.end()) values.push_back(std::move(value));
}

/// Releases that have one sentence in common.
struct ReleaseGroup {
  std::string text;
  std::vector<std::size_t> releases;  ///< Ascending.
};

void add_to_group(std::vector<ReleaseGroup>& groups, const std::string& text, std::size_t release) {
  auto group =
      std::find_if(groups.begin(), groups.end(), [&](const ReleaseGroup& one) { return one.text == text; });
  if (group == groups.end()) group = groups.insert(group, {.text = text});
  const auto position = std::lower_bound(group->releases.begin(), group->releases.end(), release);
  if (position == group->releases.end() || *position != release) group->releases.insert(position, release);
}

/// Takes all but the first groups out, and gives their releases. One alone is as short to tell as to leave
/// out.
std::vector<std::size_t> cut_groups(std::vector<ReleaseGroup>& groups, std::size_t keep) {
  std::vector<ReleaseGroup> rest = {{}};
  if (groups.size() <= keep + 1) return {};
  for (; groups.size() > keep; groups.pop_back()) {
    for (const std::size_t release : groups.back().releases) add_to_group(rest, {}, release);
  }
  return rest.front().releases;
}

class ConflictWriter {
public:
  ConflictWriter(ProjectTable& table, const Refutation& refutation) : m_table(table) {
    for (const Fact* fact : refutation) {
      Part& part = part_of(*fact->project);
      if (fact->kind == Fact::Kind::refused) {
        part.refused |= fact->versions;
        continue;
      }
      part.demands.push_back(fact);
      if (fact->parent != nullptr) part_of(*fact->parent).needs.push_back(fact);
      if (fact->kind == Fact::Kind::root) append_once(m_order, fact->project);
    }
    for (std::size_t i = 0; i < m_order.size(); ++i) {
      Project& project = *m_order[i];
      std::vector<const Fact*>& demands = part_of(project).demands;
      std::stable_sort(demands.begin(), demands.end(),
                       [](const Fact* left, const Fact* right) { return left->kind < right->kind; });
      std::vector<const Fact*>& needs = part_of(project).needs;
      std::stable_sort(needs.begin(), needs.end(), [&](const Fact* left, const Fact* right) {
        return m_table.comes_before(project, left->parent_release, right->parent_release);
      });
      for (const Fact* need : needs) append_once(m_order, need->project);
    }
  }

  Conflict write() {
    Project& culprit = find_culprit();
    for (Project* project : m_order) {
      m_conflict.packages.push_back(project->name);
      write_roots(*project);
      write_needs(*project);
    }
    shorten(0);
    const std::size_t chain = m_conflict.lines.size();
    m_conflict.alternatives = alternatives(culprit);
    write_culprit(culprit);
    for (Project* project : m_order) {
      if (project != &culprit) write_gaps(*project);
    }
    shorten(chain);
    return std::move(m_conflict);
  }

private:
  /// The facts about one project.
  struct Part {
    std::vector<const Fact*> demands;  ///< The requirements on it, roots first.
    std::vector<const Fact*> needs;    ///< Its releases' dependencies, the release tried first at the front.
    VersionSet refused;
  };

  Part& part_of(const Project& project) {
    return m_parts.try_emplace(&project, Part{.refused = VersionSet::none(project.releases)}).first->second;
  }

  void add_line(std::string line) { m_conflict.lines.push_back(std::move(line)); }
  void add_details(const std::vector<std::string>& details) {
    for (const std::string& detail : details) add_line("  " + detail);
  }

  void shorten(std::size_t from) {
    constexpr std::size_t k_most_lines = 20;
    std::vector<std::string>& lines = m_conflict.lines;
    if (lines.size() <= from + k_most_lines + 1) return;
    const std::size_t cut = lines.size() - from - k_most_lines;
    lines.resize(from + k_most_lines);
    add_line(fmt::format("({} more lines of this kind)", cut));
  }

  /// The requirements on the project that hold if each requirer gets the release that it would try first.
  std::vector<const Fact*> first_demands(const Project& project) {
    std::vector<const Fact*> demands = part_of(project).demands;
    std::erase_if(demands, [&](const Fact* fact) {
      return fact->parent != nullptr &&
             part_of(*fact->parent).needs.front()->parent_release != fact->parent_release;
    });
    return demands;
  }

  static VersionSet meeting(const Project& project, const std::vector<const Fact*>& demands) {
    VersionSet versions = VersionSet::any_release(project.releases);
    for (const Fact* demand : demands) versions &= demand->versions;
    return versions;
  }

  bool found(Conflict::Kind kind, const Project& project, std::string cause) {
    m_conflict.kind = kind;
    m_conflict.package = project.name;
    m_conflict.cause = std::move(cause);
    return true;
  }

  bool found_refusal(Project& project, std::size_t release) {
    using Kind = Conflict::Kind;
    const TagSet& tags = m_table.tags();
    const std::string& name = project.name;
    switch (m_table.candidate(project, release).known_refusal()) {
      case Refusal::requires_python:
        return found(Kind::requires_python, project,
                     fmt::format("{} is not for Python {}.{}", name, tags.target().python_major,
                                 tags.target().python_minor));
      case Refusal::too_new: return found(Kind::too_new, project, name + " was uploaded too late");
      case Refusal::yanked: return found(Kind::yanked, project, name + " is yanked");
      case Refusal::bad_metadata: return found(Kind::bad_metadata, project, name + " has unusable metadata");
      case Refusal::no_wheel:
      case Refusal::none: break;
    }
    const std::vector<Listing::Wheel>& wheels = project.release(release).wheels;
    const bool platform_has_some = std::any_of(
        wheels.begin(), wheels.end(), [&](const auto& wheel) { return tags.fits_platform(*wheel.tags); });
    const std::string lacking = platform_has_some ? tags.abi() : tags.platform();
    return found(Kind::no_wheel, project,
                 name + (wheels.empty() ? " has only an sdist" : " has no wheel for " + lacking));
  }

  /// Whether the first demands on the project leave nothing to take. If so, sets the kind and cause.
  bool is_dead_end(Project& project) {
    using Kind = Conflict::Kind;
    const std::vector<const Fact*> demands = first_demands(project);
    if (demands.empty()) return false;
    for (const Fact* demand : demands) {
      const Requirement& requirement = *demand->requirement;
      if (!requirement.url.empty())
        return found(Kind::direct_url, project, project.name + " is required by address");
      if (project.releases == 0)
        return found(Kind::no_package, project, "there is no package " + project.name);
      if (demand->versions.empty()) {
        return found(Kind::no_version, project,
                     "there is no " + project.name + requirement.specifiers.to_string());
      }
    }
    const VersionSet left = meeting(project, demands);
    if (left.empty())
      return found(Kind::conflict, project, "the requirements on " + project.name + " conflict");
    if (!left.subset_of(part_of(project).refused)) return false;
    const std::vector<std::size_t> releases = left.members();
    return found_refusal(project,
                         *std::min_element(releases.begin(), releases.end(), [&](auto one, auto other) {
                           return m_table.comes_before(project, one, other);
                         }));
  }

  Project& find_culprit() {
    for (Project* project : m_order) {
      if (is_dead_end(*project)) return *project;
    }
    Project& contested =
        **std::max_element(m_order.begin(), m_order.end(), [&](Project* left, Project* right) {
          return part_of(*left).demands.size() < part_of(*right).demands.size();
        });
    found(Conflict::Kind::conflict, contested, "the requirements on " + contested.name + " conflict");
    return contested;
  }

  void write_roots(const Project& project) {
    for (const Fact* demand : part_of(project).demands) {
      if (demand->root == nullptr) continue;
      append_once(m_conflict.origins, demand->root->origin);
      add_line(fmt::format("{} {} {}", demand->root->origin,
                           demand->kind == Fact::Kind::root ? "asks for" : "allows only",
                           demand->requirement->to_string_without_marker()));
    }
  }

  void write_needs(const Project& project) {
    using Edge = std::pair<const Project*, std::string>;
    std::vector<Edge> edges;
    std::map<Edge, std::vector<ReleaseGroup>> groups;
    for (const Fact* need : part_of(project).needs) {
      const Edge edge(need->project, need->extra);
      append_once(edges, edge);
      add_to_group(groups[edge], need->requirement->to_string_without_marker(), need->parent_release);
    }
    for (const Edge& edge : edges) {
      const auto add_need = [&](const std::vector<std::size_t>& releases, const std::string& what) {
        add_line(fmt::format("{} {} {}", describe_releases(project, releases, edge.second),
                             releases.size() == 1 ? "needs" : "need", what));
      };
      const std::string last = groups[edge].back().text;
      const std::vector<std::size_t> rest = cut_groups(groups[edge], 2);
      for (const ReleaseGroup& group : groups[edge]) add_need(group.releases, group.text);
      if (!rest.empty())
        add_need(rest, fmt::format("other versions of {}, as far as {}", edge.first->name, last));
    }
  }

  void write_culprit(Project& project) {
    if (m_conflict.kind == Conflict::Kind::conflict) {
      std::vector<std::string> specifiers;
      const std::vector<const Fact*> demands = first_demands(project);
      for (const Fact* demand : demands) {
        const SpecifierSet& wanted = demand->requirement->specifiers;
        if (!wanted.empty()) append_once(specifiers, wanted.to_string());
      }
      add_line(meeting(project, demands).empty() && specifiers.size() > 1
                   ? fmt::format("no release of {} is {} at once", project.name, list_in_words(specifiers))
                   : "no choice of releases meets all of these");
    }
    write_gaps(project);
    const bool refused = !part_of(project).refused.empty() && m_conflict.kind != Conflict::Kind::conflict;
    if (refused && !m_conflict.alternatives.empty()) {
      add_details(
          {"the nearest release that the target can take is " + m_conflict.alternatives.front().to_string()});
    }
  }

  /// What is wanted of the project and is not there.
  void write_gaps(Project& project) {
    write_unmatched(project);
    std::vector<ReleaseGroup> groups;
    const std::vector<std::size_t> refused = part_of(project).refused.members();
    for (auto release = refused.rbegin(); release != refused.rend(); ++release) {
      add_to_group(groups, describe_refusal(m_table, project, *release), *release);
    }
    const std::vector<std::size_t> rest = cut_groups(groups, 4);
    for (const ReleaseGroup& group : groups) {
      const std::size_t newest = group.releases.back();
      add_line(describe_releases(project, group.releases) + ' ' +
               describe_refusal(m_table, project, newest, group.releases.size() > 1));
      if (m_table.candidate(project, newest).refusal == Refusal::no_wheel) {
        add_details(describe_files(m_table, project, group.releases));
      }
    }
    if (!rest.empty()) add_line(describe_releases(project, rest) + " cannot be taken either");
  }

  void write_unmatched(const Project& project) {
    std::vector<std::string> unmatched;
    const Requirement* first = nullptr;
    bool by_address = false;
    for (const Fact* demand : part_of(project).demands) {
      by_address |= !demand->requirement->url.empty();
      if (!demand->versions.empty() || !demand->requirement->url.empty()) continue;
      if (first == nullptr) first = demand->requirement;
      append_once(unmatched, project.name + demand->requirement->specifiers.to_string());
    }
    if (by_address)
      add_line(project.name + " is required by address, and only indexes and wheel folders are searched");
    if (first == nullptr) return;
    const std::string source = m_table.source_of(project);
    if (project.releases == 0) {
      add_line(project.listing.state == State::absent
                   ? fmt::format("{} has no package {}", source, project.name)
                   : fmt::format("{} lists no release of {}", source, project.name));
      return;
    }
    if (unmatched.size() > 3)
      unmatched = {unmatched[0], unmatched[1], fmt::format("the {} others", unmatched.size() - 2)};
    add_line(fmt::format("{} has no {}", source, list_in_words(unmatched, "or")));
    add_details(describe_neighbours(project, *first));
  }

  std::vector<Version> alternatives(Project& project) {
    const std::vector<const Fact*> demands = first_demands(project);
    const VersionSet left = meeting(project, demands);
    std::size_t position =
        demands.empty() ? project.releases : position_of(project, *demands.front()->requirement);
    if (!left.empty()) position = left.members().back();
    // A user can change their own pins, so what the packages ask for comes first.
    std::vector<const Fact*> fixed = demands;
    std::erase_if(fixed, [](const Fact* demand) { return demand->root != nullptr; });
    const VersionSet agreeable = meeting(project, fixed);

    std::vector<std::tuple<bool, bool, std::size_t, std::size_t>> ranked;
    for (std::size_t release = 0; release < project.releases && !project.unbuilt; ++release) {
      if (left.contains(release) || m_table.candidate(project, release).known_refusal() != Refusal::none)
        continue;
      ranked.emplace_back(!agreeable.contains(release), project.version(release).is_prerelease(),
                          std::max(release, position) - std::min(release, position), release);
    }
    std::sort(ranked.begin(), ranked.end());
    ranked.resize(std::min<std::size_t>(ranked.size(), 5));
    std::vector<Version> versions;
    for (const auto& entry : ranked) versions.push_back(project.version(std::get<3>(entry)));
    return versions;
  }

  ProjectTable& m_table;
  std::map<const Project*, Part> m_parts;
  std::vector<Project*> m_order;  ///< Breadth first from the roots.
  Conflict m_conflict;
};

}  // namespace

Conflict make_conflict(ProjectTable& table, const Refutation& refutation) {
  return ConflictWriter(table, refutation).write();
}

std::string_view to_string(Conflict::Kind kind) {
  switch (kind) {
    case Conflict::Kind::no_package: return "no-package";
    case Conflict::Kind::no_version: return "no-version";
    case Conflict::Kind::no_wheel: return "no-wheel";
    case Conflict::Kind::requires_python: return "requires-python";
    case Conflict::Kind::yanked: return "yanked";
    case Conflict::Kind::too_new: return "too-new";
    case Conflict::Kind::bad_metadata: return "bad-metadata";
    case Conflict::Kind::direct_url: return "direct-url";
    case Conflict::Kind::conflict: break;
  }
  return "conflict";
}

}  // namespace cumatrix::resolve
