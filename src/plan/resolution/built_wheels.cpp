#include "plan/resolution/built_wheels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "plan/resolution/listed_requirements.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

using Made = WheelSources::Made;

Finding failure_of(const Made& made, const Install& install) {
  const auto& record = made.record;
  const bool failed = record.outcome == BuildRecord::Outcome::failed;
  return checks::finding(failed ? checks::Kind::build_failed : checks::Kind::index_failure,
                         fmt::format("{} could not be built from {}\n  {}", record.package, record.from,
                                     replace_all(trim(record.reason), "\n", "\n  ")),
                         failed ? "mend that, and run 'cumatrix build' again" : "", {record.package},
                         install.origin);
}

/// What `build` left for this artifact: the target's own first, then what was chosen as this cell would
/// choose, then by the versions that the cell prefers.
std::vector<const Made*> made_for(Shared& shared, const Cell& cell, const Install& install,
                                  const Artifact& artifact) {
  const auto wanted = BuildRecord::of(artifact, cell.target);
  const bool of_sdist = artifact.from == k_from_sdist;
  const auto limits = of_sdist ? limits_of(lines_on(shared, cell, artifact.name)) : SpecifierSet();
  const auto choice = of_sdist ? sdist_choice(cell, limits) : SdistChoice();
  const auto is_exact = [&](const Made* made) { return made->record.choice == choice; };
  const auto is_own = [&](const Made* made) {
    return made->record.platform == wanted.platform && made->record.python == wanted.python;
  };
  const auto version_of = [](const Made* made) { return Version::parse(made->record.version); };
  std::vector<const Made*> found;
  for (const auto& made : shared.wheels.made(install.source)) {
    const auto& record = made.record;
    if (record.package != wanted.package || record.from != wanted.from || record.variant != wanted.variant)
      continue;
    // One that was chosen within other limits will do, as when only `plan` is given a further constraint.
    const auto version = version_of(&made);
    const bool is_alike = limits.has_pin() || record.choice.prefer == choice.prefer;
    if (!is_exact(&made) && !(is_alike && version && limits.contains(*version))) continue;
    const auto listing = made.wheels.listing(artifact.name);
    if (is_own(&made) || (listing && best_wheel(*listing, cell.target))) found.push_back(&made);
  }
  std::ranges::stable_sort(found, [&](const Made* one, const Made* other) {
    if (is_own(one) != is_own(other)) return is_own(one);
    if (is_exact(one) != is_exact(other)) return is_exact(one);
    return cell.strategy == Strategy::newest ? version_of(one) > version_of(other)
                                             : version_of(one) < version_of(other);
  });
  return found;
}

std::optional<Finding> check_hash_of_sdist(Shared& shared, const Cell& cell, const BuildRecord& record) {
  if (record.from != k_from_sdist) return std::nullopt;
  const auto lines = lines_on(shared, cell, record.package);
  const auto* line = line_against(lines, record.built_from.substr(record.built_from.rfind('=') + 1));
  if (!line) return std::nullopt;
  return checks::finding(checks::Kind::other_hash,
                         fmt::format("the sdist of {} has none of the hashes in {}\n  it was built from {}",
                                     record.package, line->to_string(), record.built_from),
                         "write that file again", {record.package}, *line);
}

std::string label_of(const Version& version) {
  return version.local().empty() ? "one with no label" : version.local();
}

/// Labels have no order, so the resolver must not be left to choose among them.
std::optional<Finding> check_one_label(const Listing& listing, const Target& target, const Install& install,
                                       const Artifact& artifact) {
  const TagSet tags(tag_target_of(target));
  const auto fits = [&](const Listing::Wheel& wheel) { return tags.rank(*wheel.tags).has_value(); };
  std::map<Version, std::vector<std::string>> labels;
  for (const auto& release : listing.releases()) {
    if (std::ranges::any_of(release.wheels, fits))
      labels[release.version.without_local()].push_back(label_of(release.version));
  }
  if (labels.empty() || labels.rbegin()->second.size() < 2) return std::nullopt;
  const auto& [version, several] = *labels.rbegin();
  return checks::finding(checks::Kind::several_variants,
                         fmt::format("{} variants of {} {} fit this cell\n  {}", several.size(),
                                     artifact.name, version.to_string(), list_in_words(several)),
                         artifact.variant.empty()
                             ? "say which with `variant` in the rule"
                             : fmt::format("narrow the rule's `variant`, now {}", artifact.variant),
                         {artifact.name}, install.origin);
}

Finding no_such_variant(const Listing& all, const Install& install, const Artifact& artifact) {
  constexpr std::size_t k_most_named = 8;
  std::vector<std::string> labels;
  for (const auto& release : all.releases()) labels.push_back(label_of(release.version));
  if (labels.size() > k_most_named + 1) {
    labels[k_most_named] = fmt::format("{} more", labels.size() - k_most_named);
    labels.resize(k_most_named + 1);
  }
  return checks::finding(checks::Kind::no_variant,
                         fmt::format("the wheel folder of {} has no {} of the variant {}\n  it has {}",
                                     install.source, artifact.name, artifact.variant, list_in_words(labels)),
                         "build that variant, or correct the rule's `variant`", {artifact.name},
                         install.origin);
}

}  // namespace

SdistChoice sdist_choice(const Cell& cell, const SpecifierSet& limits) {
  return {fmt::format("{}{}", cell.strategy == Strategy::newest ? "newest" : "oldest",
                      cell.prereleases ? ", with pre-releases" : ""),
          limits.to_string()};
}

std::variant<CellProvider::Built, Finding> built_wheels(Shared& shared, const Cell& cell,
                                                        const Install& install, const Artifact& artifact) {
  const auto made =
      artifact.from.empty() ? std::vector<const Made*>() : made_for(shared, cell, install, artifact);
  if (!made.empty() && made.front()->record.outcome != BuildRecord::Outcome::built)
    return failure_of(*made.front(), install);
  if (is_dependency_source(artifact.from)) {
    if (!made.empty()) {
      const auto& [record, wheels] = *made.front();
      if (auto problem = check_hash_of_sdist(shared, cell, record)) return *problem;
      return CellProvider::Built{install.source, &wheels, wheels.listing(artifact.name), record.built_from};
    }
    return checks::finding(
        checks::Kind::not_built,
        fmt::format("the wheel folder of {} has no {} that was built from {} for this cell", install.source,
                    artifact.name, artifact.from),
        "run 'cumatrix build' on its platform, with the same options, and keep all that it writes",
        {artifact.name}, install.origin);
  }
  const auto* folder = shared.wheels.folder(install.source);
  const auto all = folder->listing(artifact.name);
  if (!all) return CellProvider::Built{install.source, folder};
  const auto listing = of_variant(all, artifact.variant);
  if (listing->releases().empty()) return no_such_variant(*all, install, artifact);
  if (auto problem = check_one_label(*listing, cell.target, install, artifact)) return *problem;
  return CellProvider::Built{install.source, folder, listing};
}

}  // namespace cumatrix::plan
