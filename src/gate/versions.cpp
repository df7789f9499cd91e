// Whether the release's versions are the ones that were meant.
#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/name.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {

ReleaseTag ReleaseTag::parse(const std::string& text, const std::vector<std::string>& packages) {
  std::optional<ReleaseTag> found;
  for (std::size_t start = 0; start < text.size(); ++start) {
    const bool has_v = text[start] == 'v' || text[start] == 'V';
    const auto before = start == 0 ? '/' : text[start - 1];
    if (std::string_view("-_/@=").find(before) == std::string_view::npos && !(has_v && before == '.'))
      continue;
    const auto version = Version::parse(text.substr(start));
    if (!version) continue;
    auto name = text.substr(0, start);
    name.erase(name.find_last_not_of("-_/@=.") + 1);
    name = normalize_name(name.substr(name.rfind('/') + 1));
    if (std::ranges::count(packages, name) > 0) return {text, name, *version};
    if (!found) found = {text, "", *version};
  }
  if (found) return *found;
  throw InputError({"--tag"}, fmt::format("'{}' ends in no version", text),
                   "give a tag such as v1.7.0 or app-v1.7.0");
}

void check_tag(const ReleaseTag& tag, const Listing& own, Plan& plan) {
  if (!tag.package.empty() && tag.package != own.name()) return;
  for (const auto& release : own.releases()) {
    // A build's variant is no part of its tag.
    if (tag.version == (tag.version.local().empty() ? release.version.without_local() : release.version))
      continue;
    plan.problems.push_back(
        checks::finding(checks::Kind::other_version,
                        fmt::format("the tag {} is of version {}, but the release has {} {}", tag.text,
                                    tag.version.to_string(), own.name(), release.version.to_string()),
                        "build from the tagged commit, with the tags fetched", {own.name()}));
  }
}

void check_siblings(const index::WheelFolder& release, const Listing& own, Plan& plan) {
  checks::Findings found;
  for (const auto& file : own.files()) {
    const auto& needs = release.metadata(file)->requires_dist;
    for (const auto& need : needs) {
      const auto sibling = need.name == own.name() ? nullptr : release.listing(need.name);
      if (!sibling) continue;
      const auto admits = [&](const Requirement& other) {
        return other.name == need.name && std::ranges::any_of(sibling->releases(), [&](const auto& built) {
                 return other.specifiers.contains(built.version);
               });
      };
      // Extras or markers may choose among versions, as cu12 and cu13 do.
      if (need.marker ? std::ranges::any_of(needs, admits) : admits(need)) continue;
      found.add(checks::finding(checks::Kind::excluded_sibling,
                                fmt::format("{} needs {}, which excludes the {} {} that is released with it",
                                            own.name(), need.to_string_without_marker(), need.name,
                                            sibling->releases().back().version.to_string()),
                                "raise the pin", {own.name(), need.name}));
    }
  }
  plan.warnings.insert(plan.warnings.end(), found.warnings.begin(), found.warnings.end());
}

}  // namespace cumatrix::gate
