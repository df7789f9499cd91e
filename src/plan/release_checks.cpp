#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/plan/gate.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

using Release = Listing::Release;

/// Platform tags without their OS versions: "linux-64", "musllinux-aarch64", "macos-arm64", "any".
std::vector<std::string> platforms_of_tag(const std::string& tag) {
  if (tag == "win_amd64") return {"win-64"};
  if (tag == "win_arm64") return {"win-arm64"};
  const auto pieces = split(tag, '_');
  if (pieces.size() < 2) return {tag};
  const std::string arch = tag.ends_with("x86_64") ? "64" : pieces.back();
  if (pieces[0] == "macosx") {
    return arch == "universal2" ? std::vector<std::string>{"macos-64", "macos-arm64"}
                                : std::vector{"macos-" + arch};
  }
  return {(pieces[0].starts_with("manylinux") ? "linux" : pieces[0]) + "-" + arch};
}

std::set<std::string> platforms_of(const Release& release) {
  std::set<std::string> platforms;
  for (const auto& wheel : release.wheels) {
    if (wheel.file->yanked) continue;
    for (const auto& tag : wheel.tags->platforms) {
      for (auto& platform : platforms_of_tag(tag)) platforms.insert(std::move(platform));
    }
  }
  return platforms;
}

/// The Pythons that `last` has a wheel of their own for, and `next` no wheel at all.
std::set<std::string> pythons_lost(const Release& last, const Release& next) {
  std::set<std::string> lost;
  for (const auto& old : last.wheels) {
    for (const auto& abi : old.tags->abis) {
      const auto python = abi.starts_with("cp3") ? PythonVersion::parse("3." + abi.substr(3)) : std::nullopt;
      if (!python) continue;
      const TagSet tags(tag_target_of({.python = *python, .platform = {"linux", "amd64"}}));
      const auto fits = [&](const Listing::Wheel& wheel) { return tags.fits_python(*wheel.tags); };
      if (std::none_of(next.wheels.begin(), next.wheels.end(), fits)) lost.insert(python->to_string());
    }
  }
  return lost;
}

Finding release_finding(std::string kind, const std::string& message, std::string fix) {
  return {.kind = std::move(kind),
          .message = message,
          .fixes = {std::move(fix)},
          .cause = split(message, '\n')[0]};
}

void check_losses(const Listing& own, const Listing& published, const std::set<std::string>& announced,
                  Plan& plan) {
  const auto& next = own.releases().back();
  const auto last =
      std::find_if(published.releases().rbegin(), published.releases().rend(), [&](const Release& release) {
        return release.version < next.version && !release.version.is_prerelease() &&
               !platforms_of(release).empty();
      });
  if (last == published.releases().rend()) return;
  const auto report = [&](std::vector<Finding>& findings, const char* kind, const char* noun,
                          std::set<std::string> lost) {
    std::erase_if(lost, [&](const std::string& name) { return announced.contains(name); });
    if (lost.empty()) return;
    const std::vector<std::string> names(lost.begin(), lost.end());
    findings.push_back(release_finding(
        kind,
        fmt::format("{} {} has no wheel for {}{}, which {} had", own.name(), next.version.to_string(), noun,
                    list_in_words(names, "or"), last->version.to_string()),
        "build them, or announce the loss with --drop " + join(names, ",")));
  };
  auto lost = platforms_of(*last);
  const auto kept = platforms_of(next);
  std::erase_if(lost,
                [&](const std::string& platform) { return kept.contains("any") || kept.contains(platform); });
  report(plan.problems, "lost-platform", "", lost);
  report(plan.warnings, "lost-python", "Python ", pythons_lost(*last, next));
}

void check_uploadable(const Listing& own, Plan& plan) {
  const auto is_bare = [](const std::string& tag) { return tag.starts_with("linux_"); };
  for (const auto& release : own.releases()) {
    for (const auto& wheel : release.wheels) {
      const bool bare = std::any_of(wheel.tags->platforms.begin(), wheel.tags->platforms.end(), is_bare);
      if (!bare && release.version.local().empty()) continue;
      plan.warnings.push_back(
          release_finding("not-for-pypi",
                          fmt::format("PyPI would refuse {} for its {}", wheel.file->filename,
                                      bare ? "platform tag" : "local version"),
                          bare ? "repair it to a manylinux tag, as auditwheel does"
                               : "build it from a clean, tagged commit"));
    }
  }
}

/// `published` is null if the index does not have the project.
void check_uploads(const Listing& own, const Listing* published, bool required, index::Client& client,
                   const IndexRef& index, Plan& plan) {
  const auto served = published ? published->files() : std::span<const DistributionFile>();
  std::vector<std::string> absent;
  for (const auto& file : own.files()) {
    const auto twin = std::find_if(served.begin(), served.end(),
                                   [&](const auto& other) { return other.filename == file.filename; });
    if (twin == served.end() || twin->yanked)
      absent.push_back(file.filename + (twin == served.end() ? "" : " (yanked)"));
    if (twin == served.end()) continue;
    std::string hash = twin->sha256;
    if (hash.empty()) {
      const auto download = client.download({{index, own.name(), file.filename, ""}}).front();
      hash = download.sha256;
      if (download.state != index::State::ready) {
        plan.unknowns.push_back(
            {.kind = "index-failure", .message = download.reason, .cause = download.reason});
        continue;
      }
    }
    if (hash == file.sha256) continue;
    plan.problems.push_back(
        release_finding("different-file",
                        fmt::format("the index has another {}\n  theirs: sha256 {}\n  ours:   sha256 {}",
                                    file.filename, hash, file.sha256),
                        "an index never replaces a file: release under a new version"));
  }
  if (!required || absent.empty()) return;
  plan.problems.push_back(
      release_finding("not-published",
                      fmt::format("the index lacks {} of {}\n  {}", count_of(absent.size(), "wheel"),
                                  own.name(), join(absent, "\n  ")),
                      "upload them, or use --wait while the index catches up"));
}

/// The other packages of the release that can meet a requirement of this one.
std::set<std::string> needs_within(const index::WheelFolder& release, const std::string& name,
                                   bool with_extras) {
  std::set<std::string> needs;
  const auto own = release.listing(name);
  for (const auto& wheel : own->files()) {
    const auto metadata = release.metadata(wheel);
    for (const auto& need : metadata->requires_dist) {
      const auto other = release.listing(need.name);
      if (!other || need.name == name || (!with_extras && need.marker && need.marker->mentions_extra()))
        continue;
      if (need.specifiers.contains(other->releases().back().version)) needs.insert(need.name);
    }
  }
  return needs;
}

/// A cycle is broken at its extras if it can be; otherwise what is left goes up together.
std::vector<std::vector<std::string>> upload_rounds(const index::WheelFolder& release) {
  std::vector<std::vector<std::string>> rounds;
  for (auto left = release.projects(); !left.empty();) {
    const auto is_left = [&](const std::string& name) {
      return std::binary_search(left.begin(), left.end(), name);
    };
    std::vector<std::string> round;
    for (const bool with_extras : {true, false}) {
      if (!round.empty()) break;
      std::copy_if(left.begin(), left.end(), std::back_inserter(round), [&](const std::string& name) {
        const auto needs = needs_within(release, name, with_extras);
        return std::none_of(needs.begin(), needs.end(), is_left);
      });
    }
    if (round.empty()) round = left;
    std::erase_if(
        left, [&](const std::string& name) { return std::binary_search(round.begin(), round.end(), name); });
    rounds.push_back(std::move(round));
  }
  return rounds;
}

}  // namespace

void check_release(const index::WheelFolder& release, const rules::ReleasePromise& promise,
                   const GateOptions& options, index::Client& client, const IndexRef& index, Plan& plan) {
  std::set<std::string> announced(options.dropped.begin(), options.dropped.end());
  for (const auto& platform : promise.dropped_platforms) announced.insert(platform.name());
  for (const auto& python : promise.dropped_pythons) announced.insert(python.to_string());

  for (const auto& name : release.projects()) client.listing(index, name);
  for (const auto& name : release.projects()) {
    const auto own = release.listing(name);
    std::vector<std::string> versions;
    for (const auto& version : own->releases()) versions.push_back(version.version.to_string());
    if (versions.size() > 1) {
      plan.problems.push_back(release_finding("several-versions",
                                              fmt::format("the release has {} in {} versions: {}", name,
                                                          versions.size(), list_in_words(versions)),
                                              "remove the wheels of other builds from the folder"));
    }
    check_uploadable(*own, plan);
    while (client.listing(index, name).state == index::State::waiting) client.wait();
    const auto page = client.listing(index, name);
    if (page.state == index::State::failed) {
      plan.unknowns.push_back({.kind = "index-failure", .message = page.reason, .cause = page.reason});
      continue;
    }
    if (page.value) check_losses(*own, *page.value, announced, plan);
    check_uploads(*own, page.value.get(), options.published, client, index, plan);
  }
  plan.upload_order = upload_rounds(release);
}

}  // namespace cumatrix::plan
