#include "cumatrix/base/text.hpp"
#include "resolve/results.hpp"
#include "resolve/wording.hpp"

namespace cumatrix::resolve {
namespace {

std::string file_refusal(ProjectTable& table, Project& project, std::size_t release,
                         const Listing::Wheel& wheel) {
  const TagSet& tags = table.tags();
  switch (table.refusal_of(project, release, wheel)) {
    case Refusal::no_wheel:
      return "not for " + (tags.fits_python(*wheel.tags) ? tags.platform() : tags.abi());
    case Refusal::requires_python: return "needs Python " + wheel.requires_python->to_string();
    case Refusal::too_new: return "uploaded " + format_timestamp(*wheel.file->upload_time);
    case Refusal::yanked: return "yanked";
    case Refusal::bad_metadata:
    case Refusal::none: break;
  }
  return table.candidate(project, release).wheel == &wheel ? "" : "another wheel fits better";
}

std::vector<FileChoice> file_choices(ProjectTable& table, Project& project, std::size_t release) {
  std::vector<FileChoice> files;
  for (const Listing::Wheel& wheel : project.release(release).wheels) {
    files.push_back({wheel.file, file_refusal(table, project, release, wheel)});
  }
  for (const DistributionFile* sdist : project.release(release).sdists) files.push_back({sdist, "an sdist"});
  return files;
}

std::string release_refusal(ProjectTable& table, Project& project, std::size_t release,
                            std::optional<std::size_t> taken, const std::vector<const Fact*>& unmet) {
  const Candidate& candidate = table.candidate(project, release);
  if (release == taken) return {};
  if (candidate.known_refusal() != Refusal::none) return describe_refusal(table, project, release);
  if (taken && project.preferred == taken) return "another version is installed already";
  if (taken && table.comes_before(project, *taken, release)) return "is a pre-release";
  std::vector<std::string> needs;
  for (const Fact* fact : unmet) {
    if (fact->parent_release == release) needs.push_back(fact->requirement->to_string_without_marker());
  }
  return "does not go with the other requirements" +
         (needs.empty() ? "" : ": it needs " + list_in_words(needs));
}

}  // namespace

std::vector<ReleaseChoice> release_choices(ProjectTable& table, Project& project,
                                           const std::vector<const Requirement*>& requirements,
                                           std::optional<std::size_t> taken,
                                           const std::vector<const Fact*>& unmet) {
  std::vector<ReleaseChoice> choices;
  for (std::size_t release = project.releases; release-- > 0;) {
    if (taken && (table.prefers_oldest(project) ? release > *taken : release < *taken)) continue;
    ReleaseChoice& choice = choices.emplace_back(ReleaseChoice{.version = project.version(release)});
    for (const Requirement* requirement : requirements) {
      if (!choice.refusal.empty() || requirement->specifiers.contains(choice.version)) continue;
      choice.refusal = "not allowed by " + requirement->to_string_without_marker();
    }
    if (!choice.refusal.empty()) continue;
    choice.refusal = release_refusal(table, project, release, taken, unmet);
    choice.files = file_choices(table, project, release);
  }
  return choices;
}

}  // namespace cumatrix::resolve
