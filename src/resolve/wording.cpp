#include "resolve/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cumatrix/base/text.hpp"

namespace cumatrix::resolve {
namespace {

/// Tags, each once, with cp39 before cp310.
class TagList {
public:
  void add(const std::string& tag) {
    std::string key;
    for (std::size_t start = 0; start < tag.size();) {
      const std::size_t digits = std::min(tag.find_first_not_of("0123456789", start), tag.size()) - start;
      if (digits > 0) key += static_cast<char>(digits);
      key += tag.substr(start, std::max<std::size_t>(digits, 1));
      start += std::max<std::size_t>(digits, 1);
    }
    m_tags.emplace(key, tag);
  }
  bool empty() const { return m_tags.empty(); }
  std::string to_string() const {
    constexpr std::size_t k_most = 12;
    std::vector<std::string> tags;
    for (const auto& entry : m_tags) tags.push_back(entry.second);
    if (tags.size() > k_most) {
      tags[k_most - 1] = fmt::format("{} more", tags.size() - k_most + 1);
      tags.resize(k_most);
    }
    return list_in_words(tags);
  }

private:
  std::set<std::pair<std::string, std::string>> m_tags;
};

/// "cp314t" where the ABI says it all, else "cp311-abi3".
std::string python_tag_of(const WheelTags& tags) {
  const std::string python = join(tags.pythons, ".");
  const std::string abi = join(tags.abis, ".");
  return abi.starts_with(python) ? abi : python + '-' + abi;
}

/// What the release has for the target's platform and for its Python; failing both, for any.
std::string describe_wheels(const TagSet& target, const Listing::Release& release) {
  TagList pythons_here, pythons_fitting, platforms_fitting, pythons, platforms;
  for (const Listing::Wheel& wheel : release.wheels) {
    const std::string python = python_tag_of(*wheel.tags);
    const bool fits_python = target.fits_python(*wheel.tags);
    pythons.add(python);
    if (target.fits_platform(*wheel.tags)) pythons_here.add(python);
    if (fits_python) pythons_fitting.add(python);
    for (const std::string& platform : wheel.tags->platforms) {
      platforms.add(platform);
      if (fits_python) platforms_fitting.add(platform);
    }
  }
  std::vector<std::string> parts;
  if (!pythons_here.empty()) parts.push_back(pythons_here.to_string() + " on this platform");
  if (!pythons_fitting.empty())
    parts.push_back(pythons_fitting.to_string() + " only on " + platforms_fitting.to_string());
  if (parts.empty()) parts.push_back("only " + pythons.to_string() + " on " + platforms.to_string());
  if (!release.sdists.empty()) parts.emplace_back("an sdist");
  return join(parts, "; ");
}

const Specifier* anchor_of(const Requirement& requirement) {
  const Specifier* anchor = nullptr;
  for (const Specifier& clause : requirement.specifiers.clauses()) {
    if (clause.op != Specifier::Op::not_equal && (anchor == nullptr || clause.is_pin())) anchor = &clause;
  }
  return anchor;
}

/// Of the releases that `wanted` takes, the last `below` before `position` and the first from there on.
template <class Predicate>
std::vector<std::size_t> around(const Project& project, std::size_t position, std::size_t below,
                                Predicate wanted) {
  std::vector<std::size_t> nearest;
  for (std::size_t release = 0; release < project.releases; ++release) {
    if (!wanted(project.version(release))) continue;
    if (release < position && nearest.size() == below) nearest.erase(nearest.begin());
    nearest.push_back(release);
    if (release >= position) break;
  }
  return nearest;
}

std::string list_versions(const Project& project, const std::vector<std::size_t>& releases) {
  std::vector<std::string> versions;
  for (const std::size_t release : releases) versions.push_back(project.version(release).to_string());
  return list_in_words(versions);
}

/// Other builds of the version that a pin such as ==2.9.0+cu130 names, and other versions of that build.
std::vector<std::string> describe_variants(const Project& project, const Version& pin, std::size_t position) {
  std::vector<std::string> lines;
  std::vector<std::size_t> variants;
  for (std::size_t release = 0; release < project.releases; ++release) {
    if (project.version(release).compare_public(pin) == 0) variants.push_back(release);
  }
  if (!variants.empty()) lines.push_back("it has that version only as " + list_versions(project, variants));
  const auto alike =
      around(project, position, 2, [&](const Version& version) { return version.local() == pin.local(); });
  if (!alike.empty())
    lines.push_back(fmt::format("with +{} it has {}", pin.local(), list_versions(project, alike)));
  return lines;
}

}  // namespace

std::string describe_versions(const Project& project, const std::vector<std::size_t>& releases) {
  const auto text = [&](std::size_t i) { return project.version(releases[i]).to_string(); };
  std::vector<std::string> pieces;
  for (std::size_t first = 0; first < releases.size();) {
    std::size_t last = first;
    while (last + 1 < releases.size() && releases[last + 1] == releases[last] + 1) ++last;
    if (last - first < 2) last = first;
    pieces.push_back(last == first ? text(first) : text(first) + " to " + text(last));
    first = last + 1;
  }
  if (pieces.size() <= 4) return list_in_words(pieces);
  return fmt::format("{} to {} ({} of them)", text(0), text(releases.size() - 1), releases.size());
}

std::string describe_releases(const Project& project, const std::vector<std::size_t>& releases,
                              const std::string& extra) {
  const std::string name = extra.empty() ? project.name : project.name + '[' + extra + ']';
  return name + ' ' + (project.unbuilt ? "(not built yet)" : describe_versions(project, releases));
}

std::string describe_target(const TagSet& tags) {
  return tags.abi() + " on " + tags.platform();
}

std::string describe_yank(const DistributionFile& file) {
  std::string reason = file.yanked_reason;
  std::replace_if(reason.begin(), reason.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return reason.empty() ? "yanked" : "yanked (" + reason + ")";
}

std::string describe_refusal(ProjectTable& table, Project& project, std::size_t release, bool plural) {
  const Candidate& candidate = table.candidate(project, release);
  const char* has = plural ? "have" : "has";
  switch (candidate.known_refusal()) {
    case Refusal::no_wheel: return fmt::format("{} no wheel for {}", has, describe_target(table.tags()));
    case Refusal::requires_python:
      return fmt::format(
          "{} Python {}, not {}", plural ? "need" : "needs",
          (candidate.tried ? candidate.metadata.value->requires_python : *candidate.wheel->requires_python)
              .to_string(),
          table.request().python.to_string());
    case Refusal::too_new:
      return fmt::format("{} not uploaded before {}", plural ? "were" : "was",
                         format_timestamp(*table.request().exclude_newer));
    case Refusal::yanked: return (plural ? "are " : "is ") + describe_yank(*candidate.wheel->file);
    case Refusal::bad_metadata: return fmt::format("{} unusable metadata: {}", has, candidate.fault);
    case Refusal::none: break;
  }
  return {};
}

std::vector<std::string> describe_files(const ProjectTable& table, const Project& project,
                                        const std::vector<std::size_t>& releases) {
  std::vector<std::string> lines;
  for (auto index = releases.rbegin(); index != releases.rend(); ++index) {
    const Listing::Release& release = project.release(*index);
    const bool newest = index == releases.rbegin();
    const std::string subject =
        release.version.to_string() + (newest && releases.size() > 1 ? ", the newest," : "");
    if (!release.wheels.empty()) {
      lines.push_back(subject + " has " + describe_wheels(table.tags(), release));
      if (const SpecifierSet* python = table.other_python(project, *index))
        lines.back() += "; it needs Python " + python->to_string();
      break;
    }
    if (newest) lines.push_back(subject + " has only an sdist");
  }
  return lines;
}

std::size_t position_of(const Project& project, const Requirement& requirement) {
  const Specifier* anchor = anchor_of(requirement);
  std::size_t position = 0;
  while (position < project.releases && (anchor == nullptr || project.version(position) < anchor->version))
    ++position;
  return position;
}

std::vector<std::string> describe_neighbours(const Project& project, const Requirement& requirement) {
  const Specifier* anchor = anchor_of(requirement);
  const std::size_t position = position_of(project, requirement);
  if (anchor != nullptr && !anchor->version.local().empty()) {
    if (auto lines = describe_variants(project, anchor->version, position); !lines.empty()) return lines;
  }
  const std::vector<std::size_t> all = VersionSet::any_release(project.releases).members();
  if (all.size() <= 4) return {"it has only " + list_versions(project, all)};
  const auto nearest = around(project, position, 1, [](const Version&) { return true; });
  const std::string between =
      nearest.size() == 2 ? "; the nearest are " + list_versions(project, nearest) : "";
  return {"it has " + describe_versions(project, all) + between};
}

}  // namespace cumatrix::resolve
