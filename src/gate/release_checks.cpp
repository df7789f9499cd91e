#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

using checks::finding;
using checks::Kind;

/// The table of kinds says which list it belongs in.
void add(Plan& plan, Finding found) {
  const auto severity = checks::find_kind(found.kind)->severity;
  auto& list = severity == checks::Severity::blocks  ? plan.problems
               : severity == checks::Severity::warns ? plan.warnings
                                                     : plan.unknowns;
  list.push_back(std::move(found));
}

void check_whole(const index::WheelFolder& release, const Listing& own, Plan& plan) {
  for (const auto& file : own.files()) {
    if (const auto& damage = release.damage(file); !damage.empty()) {
      add(plan, finding(Kind::damaged_wheel, fmt::format("{} is damaged: {}", file.filename, damage),
                        "build it again", {own.name()}));
    }
  }
}

void check_all_tried(const std::shared_ptr<const Listing>& own, Plan& plan) {
  std::set<std::string> untried;
  for (const auto& file : own->files()) untried.insert(file.filename);
  for (const auto& cell : plan.cells) {
    for (const auto& step : cell.steps) {
      for (const auto& install : step.installs) {
        for (const auto& artifact : install.artifacts) {
          if (install.source != plan::WheelSources::k_main || artifact.name != own->name()) continue;
          const auto listing = plan::of_variant(own, artifact.variant);
          if (const auto* wheel = plan::best_wheel(*listing, cell.target)) untried.erase(wheel->filename);
        }
      }
    }
  }
  if (untried.empty()) return;
  add(plan,
      finding(Kind::untried_wheel,
              fmt::format("no cell takes {} of {}\n  {}", count_of(untried.size(), "wheel"), own->name(),
                          join(std::vector(untried.begin(), untried.end()), "\n  ")),
              "promise its target with --python, --platform and --glibc, or with 'release' in the rules",
              {own->name()}));
}

}  // namespace

ReleaseCheck::ReleaseCheck(const plan::Planner& planner, const Options& options, IndexRef index)
    : m_planner(planner),
      m_release(*planner.release()),
      m_client(planner.index()),
      m_index(std::move(index)),
      m_must_be_published(options.published) {
  const auto& promise = planner.project().rules.release;
  for (const auto& name : options.dropped) m_announced.insert(to_lower(name));
  for (const auto& platform : promise.dropped_platforms) m_announced.insert(platform.name());
  for (const auto& python : promise.dropped_pythons) m_announced.insert(python.to_string());
  for (const int minor : promise.dropped_glibcs) m_announced.insert(fmt::format("glibc-2.{}", minor));
  if (options.tag) m_tag = ReleaseTag::parse(*options.tag, m_release.projects());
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
    for (const auto& release : own->releases()) {
      // Local labels tell the variants of one version.
      const auto version = release.version.without_local().to_string();
      if (versions.empty() || versions.back() != version) versions.push_back(version);
    }
    if (versions.size() > 1) {
      add(plan, finding(Kind::several_versions,
                        fmt::format("the release has {} in {} versions: {}", name, versions.size(),
                                    list_in_words(versions)),
                        "remove the wheels of other builds from the folder", {name}));
    }
    check_whole(m_release, *own, plan);
    if (!m_must_be_published) check_all_tried(own, plan);
    if (m_tag) check_tag(*m_tag, *own, plan);
    check_siblings(m_release, *own, plan);
    do {
      while (m_client.listing(m_index, name).state == State::waiting) m_client.wait();
    } while (m_client.revalidate(m_index, name));
    const auto page = m_client.listing(m_index, name);
    if (page.state == State::failed) {
      add(plan, finding(Kind::index_failure, page.reason));
      continue;
    }
    if (page.value)
      check_losses(m_release, *own, *page.value, m_announced, m_planner.project().rules.package_facts, plan);
    if (page.value && m_planner.options().inspect != plan::Inspect::none) {
      check_kinds_of_file(*own, *page.value, plan);
      for (auto& found : check_lost_gpus(m_planner, m_index, *own, *page.value, m_announced))
        add(plan, std::move(found));
    }
    if (const auto replayed = m_client.replay_date(); !m_must_be_published) {
      check_for_pypi(m_release, *own, page.value.get(), m_planner.project().rules,
                     replayed ? Timestamp(*replayed) : now(), plan);
    }
    check_uploads(*own, page.value.get(), plan);
  }
  plan.upload_order = upload_rounds(m_release, plan.cells);
}

}  // namespace cumatrix::gate
