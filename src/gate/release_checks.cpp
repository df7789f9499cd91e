#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/tags.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

using checks::finding;
using checks::Kind;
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
      const TagSet tags(
          TagTarget{python->major, python->minor, python->free_threaded, Os::linux, Arch::amd64});
      const auto fits = [&](const Listing::Wheel& wheel) { return tags.fits_python(*wheel.tags); };
      if (std::none_of(next.wheels.begin(), next.wheels.end(), fits)) lost.insert(python->to_string());
    }
  }
  return lost;
}

/// The table of kinds says which list it belongs in.
void add(Plan& plan, Finding found) {
  const auto severity = checks::find_kind(found.kind)->severity;
  auto& list = severity == checks::Severity::blocks  ? plan.problems
               : severity == checks::Severity::warns ? plan.warnings
                                                     : plan.unknowns;
  list.push_back(std::move(found));
}

void check_losses(const Listing& own, const Listing& published, const std::set<std::string>& announced,
                  Plan& plan) {
  // Wheels may be added to a version that is out already.
  Release next = own.releases().back();
  if (const auto* same = published.find(next.version))
    next.wheels.insert(next.wheels.end(), same->wheels.begin(), same->wheels.end());
  const auto last =
      std::find_if(published.releases().rbegin(), published.releases().rend(), [&](const Release& release) {
        return release.version < next.version && !release.version.is_prerelease() &&
               !platforms_of(release).empty();
      });
  if (last == published.releases().rend()) return;
  const auto report = [&](Kind kind, const char* noun, std::set<std::string> lost) {
    std::erase_if(lost, [&](const std::string& name) { return announced.contains(name); });
    if (lost.empty()) return;
    const std::vector<std::string> names(lost.begin(), lost.end());
    add(plan,
        finding(kind,
                fmt::format("{} {} has no wheel for {}{}, which {} had", own.name(), next.version.to_string(),
                            noun, list_in_words(names, "or"), last->version.to_string()),
                "build them, or announce the loss with --drop " + join(names, ","), {own.name()}));
  };
  auto lost = platforms_of(*last);
  const auto kept = platforms_of(next);
  std::erase_if(lost,
                [&](const std::string& platform) { return kept.contains("any") || kept.contains(platform); });
  report(Kind::lost_platform, "", lost);
  report(Kind::lost_python, "Python ", pythons_lost(*last, next));
}

void check_uploadable(const Listing& own, Plan& plan) {
  const auto is_bare = [](const std::string& tag) { return tag.starts_with("linux_"); };
  for (const auto& release : own.releases()) {
    for (const auto& wheel : release.wheels) {
      const bool bare = std::any_of(wheel.tags->platforms.begin(), wheel.tags->platforms.end(), is_bare);
      if (!bare && release.version.local().empty()) continue;
      add(plan, finding(Kind::not_for_pypi,
                        fmt::format("PyPI would refuse {} for its {}", wheel.file->filename,
                                    bare ? "platform tag" : "local version"),
                        bare ? "repair it to a manylinux tag, as auditwheel does"
                             : "build it from a clean, tagged commit",
                        {own.name()}));
    }
  }
}

void check_whole(const index::WheelFolder& release, const Listing& own, Plan& plan) {
  for (const auto& file : own.files()) {
    if (const auto& damage = release.damage(file); !damage.empty()) {
      add(plan, finding(Kind::damaged_wheel, fmt::format("{} cannot be installed: {}", file.filename, damage),
                        "build it again", {own.name()}));
    }
  }
}

}  // namespace

ReleaseCheck::ReleaseCheck(const plan::Planner& planner, const Options& options, IndexRef index)
    : m_release(*planner.release()),
      m_client(planner.index()),
      m_index(std::move(index)),
      m_must_be_published(options.published) {
  const auto& promise = planner.project().rules.release;
  for (const auto& name : options.dropped) m_announced.insert(to_lower(name));
  for (const auto& platform : promise.dropped_platforms) m_announced.insert(platform.name());
  for (const auto& python : promise.dropped_pythons) m_announced.insert(python.to_string());
}

void ReleaseCheck::check_uploads(const Listing& own, const Listing* published, Plan& plan) {
  const auto listed = published ? published->files() : std::span<const DistributionFile>();
  std::vector<std::string> absent;
  for (const auto& file : own.files()) {
    const auto twin = std::find_if(listed.begin(), listed.end(),
                                   [&](const auto& other) { return other.filename == file.filename; });
    if (twin == listed.end() || twin->yanked)
      absent.push_back(file.filename + (twin == listed.end() ? "" : " (yanked)"));
    if (twin == listed.end() || m_confirmed.contains(file.filename)) continue;
    std::string hash = twin->sha256;
    if (hash.empty() || (m_must_be_published && hash == file.sha256)) {
      // Asked for with no hash, it comes from this index, and never from the cache.
      const auto download = m_client.download({{m_index, own.name(), file.filename, ""}}, {}).front();
      if (download.state == State::absent) {
        absent.push_back(file.filename + " (listed, but not served)");
        continue;
      }
      if (download.state != State::ready) {
        add(plan, finding(Kind::index_failure, download.reason));
        continue;
      }
      hash = download.sha256;
      if (hash == file.sha256) m_confirmed.insert(file.filename);
    }
    if (hash == file.sha256) continue;
    add(plan, finding(Kind::different_file,
                      fmt::format("the index has another {}\n  theirs: sha256 {}\n  ours:   sha256 {}",
                                  file.filename, hash, file.sha256),
                      "an index never replaces a file: release under a new version", {own.name()}));
  }
  if (!m_must_be_published || absent.empty()) return;
  add(plan, finding(Kind::not_published,
                    fmt::format("the index lacks {} of {}\n  {}", count_of(absent.size(), "wheel"),
                                own.name(), join(absent, "\n  ")),
                    "upload them, or use --wait while the index catches up", {own.name()}));
}

void ReleaseCheck::add_to(Plan& plan) {
  for (const auto& name : m_release.projects()) m_client.listing(m_index, name);
  for (const auto& name : m_release.projects()) {
    const auto own = m_release.listing(name);
    std::vector<std::string> versions;
    for (const auto& version : own->releases()) versions.push_back(version.version.to_string());
    if (versions.size() > 1) {
      add(plan, finding(Kind::several_versions,
                        fmt::format("the release has {} in {} versions: {}", name, versions.size(),
                                    list_in_words(versions)),
                        "remove the wheels of other builds from the folder", {name}));
    }
    check_whole(m_release, *own, plan);
    check_uploadable(*own, plan);
    while (m_client.listing(m_index, name).state == State::waiting) m_client.wait();
    const auto page = m_client.listing(m_index, name);
    if (page.state == State::failed) {
      add(plan, finding(Kind::index_failure, page.reason));
      continue;
    }
    if (page.value) check_losses(*own, *page.value, m_announced, plan);
    check_uploads(*own, page.value.get(), plan);
  }
  plan.upload_order = upload_rounds(m_release, plan.cells);
}

}  // namespace cumatrix::gate
