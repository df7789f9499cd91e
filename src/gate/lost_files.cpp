// Kinds of file that the last release had, and that its dependants may rely on.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/binaries/read.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

/// By kind, which is an extension, or "py.typed": the files of that kind.
std::map<std::string, std::vector<std::string>> kinds_in(const binaries::Directory& directory) {
  std::map<std::string, std::vector<std::string>> kinds;
  for (const auto& member : directory.members) {
    const auto name = to_lower(member.filename());
    const auto dot = name.rfind('.');
    if (dot == std::string::npos || dot == 0 || member.path.find(".dist-info/") != std::string::npos)
      continue;
    const auto kind = name == "py.typed"                       ? name
                      : name.find(".so.") != std::string::npos ? ".so"
                                                               : name.substr(dot);
    if (kind != ".pyc" && !parse_integer(kind.substr(1))) kinds[kind].push_back(member.path);
  }
  return kinds;
}

/// The last release's wheel for the same platform, and for the same Python if there is one; or null.
const DistributionFile* forerunner_of(const Listing::Wheel& wheel, const Listing::Release& last) {
  const DistributionFile* found = nullptr;
  for (const auto& old : last.wheels) {
    if (old.file->yanked ||
        platforms_of_tag(old.tags->platforms.front()) != platforms_of_tag(wheel.tags->platforms.front()))
      continue;
    if (old.tags->abis == wheel.tags->abis) return old.file;
    found = old.file;
  }
  return found;
}

}  // namespace

void ReleaseCheck::check_kinds_of_file(const Listing& own, const Listing& published, Plan& plan) {
  const auto* last = last_release(own, published);
  if (!last) return;
  std::vector<std::pair<const DistributionFile*, const DistributionFile*>> pairs;
  for (const auto& wheel : own.releases().back().wheels) {
    const auto* old = forerunner_of(wheel, *last);
    if (!old || !m_release.damage(*wheel.file).empty()) continue;
    m_client.directory(m_index, *old);
    pairs.emplace_back(wheel.file, old);
  }
  const auto before = fmt::format("{} {}", own.name(), last->version.to_string());
  checks::Findings found;
  for (const auto& [wheel, old] : pairs) {
    while (m_client.directory(m_index, *old).state == State::waiting) m_client.wait();
    const auto& answer = m_client.directory(m_index, *old);
    if (answer.state == State::failed) {
      plan.unknowns.push_back(checks::finding(checks::Kind::index_failure, answer.reason));
      break;
    }
    if (!answer.value) {
      found.add(checks::finding(
          checks::Kind::lost_files,
          fmt::format("not checked: the kinds of file that {} had\n  {}", before, answer.reason), {},
          {own.name()}));
      continue;
    }
    const auto kept = kinds_in(binaries::read_directory(wheel->url));
    for (const auto& [kind, paths] : kinds_in(*answer.value)) {
      if (kept.contains(kind)) continue;
      found.add(
          checks::finding(checks::Kind::lost_files,
                          fmt::format("the {} files of {} are gone\n  {} has none; there were {}, such as {}",
                                      kind, before, wheel->filename, paths.size(), paths.front()),
                          "check what the build packs", {own.name()}));
    }
  }
  plan.warnings.insert(plan.warnings.end(), found.warnings.begin(), found.warnings.end());
}

}  // namespace cumatrix::gate
