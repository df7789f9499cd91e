#include "cumatrix/plan/wheel_sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "plan/target_facts.hpp"

namespace cumatrix::plan {
namespace {

/// The sources of the rules that have artifacts; "*" stands for one that depends on the cell.
std::set<std::string> artifact_sources(const rules::Rules& rules) {
  std::set<std::string> sources;
  for (const auto& group : rules.install) {
    for (const auto& rule : group.rules) {
      if (!rule.artifacts.empty()) sources.insert(rule.source.is_literal() ? rule.source.to_string() : "*");
    }
  }
  return sources;
}

}  // namespace

WheelsOption WheelsOption::split(const std::string& typed) {
  WheelsOption option{.folder = typed};
  if (const auto equals = typed.find_first_of("=/\\"); equals != std::string::npos && typed[equals] == '=')
    option = {typed.substr(0, equals), typed.substr(equals + 1)};
  return option;
}

WheelsOption WheelsOption::parse(const std::string& typed) {
  auto option = split(typed);
  const auto name = option.folder.generic_string();
  std::error_code ignored;
  if (std::filesystem::is_regular_file(option.folder, ignored))
    throw InputError({"--wheels"}, name + " is a file", "give the folder that holds the wheels");
  if (!std::filesystem::is_directory(option.folder, ignored))
    throw InputError({"--wheels"}, "there is no folder " + name);
  return option;
}

WheelSources::WheelSources(const std::vector<std::string>& options, const rules::Rules& rules) {
  const auto known = artifact_sources(rules);
  std::map<std::string, std::vector<Path>> paths;
  for (const auto& typed : options) {
    const auto option = WheelsOption::parse(typed);
    if (!option.source) {
      paths[k_main].push_back(option.folder);
      m_main_serves_all = !known.contains(k_main);
      continue;
    }
    const auto& source = *option.source;
    if (const auto meant = likely_meant(source, {known.begin(), known.end()}); meant && *meant != source) {
      throw InputError({"--wheels"}, fmt::format("no rule takes an artifact from the source '{}'", source),
                       fmt::format("did you mean {}?", *meant));
    }
    paths[source].push_back(option.folder);
  }
  for (const auto& [source, folders] : paths) {
    const auto& folder = m_folders.emplace(source, index::WheelFolder(folders)).first->second;
    auto& made = m_made[&folder];
    for (const auto& record : folder.build_records())
      made.push_back({BuildRecord::load(record), index::WheelFolder(record.parent_path())});
  }
}

const index::WheelFolder* WheelSources::folder(const std::string& source) const {
  auto found = m_folders.find(source);
  if (found == m_folders.end() && m_main_serves_all) found = m_folders.find(k_main);
  return found == m_folders.end() ? nullptr : &found->second;
}

rules::HasWheel WheelSources::has_wheel() const {
  return [this](const std::string& source, const Artifact& artifact, const Target& target) {
    const auto* wheels = folder(source);
    if (!wheels) return true;
    const auto listing = of_variant(wheels->listing(artifact.name), artifact.variant);
    const auto* wheel = listing ? best_wheel(*listing, target) : nullptr;
    return wheel && wheels->metadata(*wheel)->requires_python.contains(
                        *Version::parse(markers_of(target).python_full_version));
  };
}

std::shared_ptr<const Listing> of_variant(const std::shared_ptr<const Listing>& all,
                                          const std::string& variant) {
  if (!all || variant.empty()) return all;
  std::vector<DistributionFile> files;
  for (const auto& release : all->releases()) {
    if (!is_of_variant(release.version, variant)) continue;
    for (const auto& wheel : release.wheels) files.push_back(*wheel.file);
  }
  return std::make_shared<const Listing>(all->name(), std::move(files));
}

const DistributionFile* best_wheel(const Listing& listing, const Target& target) {
  const TagSet tags(tag_target_of(target));
  for (auto release = listing.releases().rbegin(); release != listing.releases().rend(); ++release) {
    const DistributionFile* best = nullptr;
    int best_rank = 0;
    for (const auto& wheel : release->wheels) {
      if (const auto rank = tags.rank(*wheel.tags); rank && (!best || *rank < best_rank)) {
        best = wheel.file;
        best_rank = *rank;
      }
    }
    if (best) return best;
  }
  return nullptr;
}

}  // namespace cumatrix::plan
