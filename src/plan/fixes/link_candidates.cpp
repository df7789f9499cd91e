#include <algorithm>

#include "cumatrix/checks/kinds.hpp"
#include "plan/fixes/fix_candidates.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

/// Each may cost a download of its libraries.
constexpr std::size_t k_most_versions_to_link = 6;

/// The final releases that have a wheel for the target, nearest to `own` first, and the newer of two first.
/// Libraries keep their symbols within a series, so for a `library` only the last of each other series
/// counts.
std::vector<Version> versions_near(const Listing& listing, const Version& own, const Target& target,
                                   bool library) {
  const TagSet tags(tag_target_of(target));
  const auto fits = [&](const Listing::Wheel& wheel) {
    return !wheel.file->yanked && tags.rank(*wheel.tags);
  };
  const auto alike = [&](const Version& a, const Version& b) {
    return library ? a.at(0) == b.at(0) && a.at(1) == b.at(1) : a.without_local() == b.without_local();
  };
  std::vector<Version> older, newer, near;
  for (const auto& release : listing.releases()) {
    if (release.version.is_prerelease() || alike(release.version, own) ||
        std::ranges::none_of(release.wheels, fits))
      continue;
    auto& side = release.version < own ? older : newer;
    if (!side.empty() && alike(side.back(), release.version)) side.pop_back();
    side.push_back(release.version.without_local());
  }
  for (std::size_t i = 0; i < k_most_versions_to_link && near.size() < k_most_versions_to_link; ++i) {
    if (i < newer.size()) near.push_back(newer[i]);
    if (i < older.size()) near.push_back(older[older.size() - 1 - i]);
  }
  return near;
}

}  // namespace

bool is_link_fault(const Finding& problem) {
  return checks::is(problem, checks::Kind::missing_symbol) || checks::is(problem, checks::Kind::other_major);
}

std::vector<Candidate> link_candidates(const Cell& cell, const Resolution& resolution) {
  std::vector<Candidate> candidates;
  const auto& problems = cell.verdict->problems;
  auto fault = std::ranges::find_if(
      problems, [](const Finding& problem) { return checks::is(problem, checks::Kind::missing_symbol); });
  if (fault == problems.end()) fault = std::ranges::find_if(problems, is_link_fault);
  if (fault == problems.end()) return candidates;
  for (const auto& name : fault->packages) {
    // No other release of a CUDA library is of another major and still the row's.
    const bool library = name != fault->packages.front();
    if (library && checks::is(*fault, checks::Kind::other_major)) continue;
    const auto package = std::ranges::find(cell.verdict->packages, name, &Package::name);
    const auto listing = resolution.provider.seen(name);
    if (package == cell.verdict->packages.end() || package->index.empty() || !listing) continue;
    for (const auto& version :
         versions_near(*listing, *Version::parse(package->version), cell.target, library)) {
      Candidate candidate{.kind = "link " + name};
      candidate.links = true;
      if (name == "torch" && !cell.entry.row.get(row_key::torch_ver).empty()) {
        candidate.row_changes = {{row_key::torch_ver, version.to_string()}};
      } else {
        candidate.package = name;
        candidate.specifier = "==" + version.to_string();
      }
      candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

}  // namespace cumatrix::plan
