#include "cumatrix/base/text.hpp"
#include "resolve/results.hpp"
#include "resolve/wording.hpp"

namespace cumatrix::resolve {
namespace {

std::string file_refusal(Catalog& catalog, Project& project, std::size_t release,
                         const Listing::Wheel& wheel) {
  const TagSet& tags = catalog.tags();
  switch (catalog.judge(project, release, wheel)) {
    case Refusal::no_wheel:
      return "not for " + (tags.fits_python(*wheel.tags) ? tags.platform() : tags.abi());
    case Refusal::requires_python: return "needs Python " + wheel.requires_python->to_string();
    case Refusal::too_new: return "uploaded " + format_timestamp(*wheel.file->upload_time);
    case Refusal::yanked: return "yanked";
    case Refusal::bad_metadata:
    case Refusal::none: break;
  }
  return catalog.candidate(project, release).wheel == &wheel ? "" : "another wheel fits better";
}

std::vector<FileVerdict> judge_files(Catalog& catalog, Project& project, std::size_t release) {
  std::vector<FileVerdict> files;
  for (const Listing::Wheel& wheel : project.release(release).wheels) {
    files.push_back({wheel.file, file_refusal(catalog, project, release, wheel)});
  }
  for (const DistributionFile* sdist : project.release(release).sdists) files.push_back({sdist, "an sdist"});
  return files;
}

std::string release_refusal(Catalog& catalog, Project& project, std::size_t release,
                            std::optional<std::size_t> taken, const std::vector<const Fact*>& unmet) {
  const Candidate& candidate = catalog.candidate(project, release);
  if (release == taken) return {};
  if (candidate.known_refusal() != Refusal::none) return describe_refusal(catalog, project, release);
  if (taken && project.preferred == taken) return "another version is installed already";
  if (taken && catalog.comes_before(project, *taken, release)) return "is a pre-release";
  std::vector<std::string> needs;
  for (const Fact* fact : unmet) {
    if (fact->parent_release == release) needs.push_back(fact->requirement->to_string_without_marker());
  }
  return "does not go with the other requirements" +
         (needs.empty() ? "" : ": it needs " + list_in_words(needs));
}

}  // namespace

std::vector<ReleaseVerdict> judge_releases(Catalog& catalog, Project& project,
                                           const std::vector<const Requirement*>& requirements,
                                           std::optional<std::size_t> taken,
                                           const std::vector<const Fact*>& unmet) {
  std::vector<ReleaseVerdict> verdicts;
  for (std::size_t release = project.releases; release-- > 0;) {
    if (taken && (catalog.prefers_oldest(project) ? release > *taken : release < *taken)) continue;
    ReleaseVerdict& verdict = verdicts.emplace_back(ReleaseVerdict{.version = project.version(release)});
    for (const Requirement* requirement : requirements) {
      if (!verdict.refusal.empty() || requirement->specifiers.contains(verdict.version)) continue;
      verdict.refusal = "not allowed by " + requirement->to_string_without_marker();
    }
    if (!verdict.refusal.empty()) continue;
    verdict.refusal = release_refusal(catalog, project, release, taken, unmet);
    verdict.files = judge_files(catalog, project, release);
  }
  return verdicts;
}

}  // namespace cumatrix::resolve
