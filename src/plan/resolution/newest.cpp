#include "plan/resolution/newest.hpp"

#include <algorithm>

namespace cumatrix::plan {
namespace {

bool user_allows(const resolve::Request& request, const std::string& name, const Version& version) {
  const auto allows = [&](const resolve::Root& root) {
    const auto& asked = root.requirement;
    return asked.name != name || !asked.applies(request.environment) || asked.specifiers.contains(version);
  };
  return std::ranges::all_of(request.roots, allows) && std::ranges::all_of(request.constraints, allows);
}

/// The files that the page offers to this Python, whatever their tags. Wheels come first.
std::vector<const DistributionFile*> offered_files(const Listing::Release& release,
                                                   const resolve::Request& request) {
  std::vector<const DistributionFile*> files;
  for (const auto& wheel : release.wheels) files.push_back(wheel.file);
  files.insert(files.end(), release.sdists.begin(), release.sdists.end());
  std::erase_if(files, [&](const DistributionFile* file) { return !request.is_offered(*file); });
  return files;
}

}  // namespace

const Version* newest_build(const Listing& built, const resolve::Request& request) {
  const auto& releases = built.releases();
  const auto newest = std::find_if(releases.rbegin(), releases.rend(), [&](const Listing::Release& release) {
    return user_allows(request, built.name(), release.version);
  });
  return newest == releases.rend() ? nullptr : &newest->version;
}

Answer<Version> newest_release(const resolve::Resolved& taken, const resolve::Request& request,
                               CellProvider& provider) {
  const auto answer = [](const Version& version) {
    return Answer<Version>{State::ready, std::make_shared<const Version>(version.without_local())};
  };
  const auto listing = provider.seen(taken.name);
  const auto& releases = listing->releases();
  for (auto release = releases.rbegin(); release != releases.rend(); ++release) {
    if (release->version.compare_public(taken.version) <= 0) break;
    if (release->version.is_prerelease() || !user_allows(request, taken.name, release->version)) continue;
    const auto files = offered_files(*release, request);
    if (files.empty()) continue;
    // Some indexes leave Requires-Python off their pages.
    if (files.front()->requires_python.empty() && files.front()->filename.ends_with(".whl")) {
      const auto metadata = provider.metadata(taken.name, *files.front());
      if (metadata.state != State::ready) return {metadata.state, nullptr, metadata.reason};
      if (!metadata.value->requires_python.contains(request.python)) continue;
    }
    return answer(release->version);
  }
  return answer(taken.version);
}

}  // namespace cumatrix::plan
