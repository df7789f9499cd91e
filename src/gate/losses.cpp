// Who could install the last release, and cannot install this one.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/tags.hpp"
#include "gate/parts.hpp"

namespace cumatrix::gate {
namespace {

/// One wheel on one of its platforms.
struct Reach {
  std::string platform;
  std::string tag;
  const WheelTags* tags = nullptr;
  SpecifierSet requires_python;

  bool is_on(const std::string& other) const { return platform == other || platform == "any"; }
  bool fits(const PythonVersion& python) const {
    return TagSet({python.major, python.minor, python.free_threaded}).fits_python(*tags);
  }
  /// Some release of that minor version, that is.
  bool allows(const PythonVersion& python) const {
    const auto minor = static_cast<Version::Number>(python.minor);
    return requires_python.contains(Version::from_release({3, minor, 0})) ||
           requires_python.contains(Version::from_release({3, minor, 99}));
  }
};
using Reaches = std::vector<Reach>;

void add_reaches(const Listing::Wheel& wheel, const SpecifierSet* requires_python, Reaches& reaches) {
  if (wheel.file->yanked) return;
  for (const auto& tag : wheel.tags->platforms) {
    for (auto& platform : platforms_of_tag(tag))
      reaches.push_back(
          {std::move(platform), tag, wheel.tags, requires_python ? *requires_python : SpecifierSet()});
  }
}

/// The minor version in "manylinux_2_28_x86_64", "manylinux2014", "glibc-2.28" or "2.28".
std::optional<int> glibc_in(std::string_view text) {
  for (const auto& [name, minor] :
       {std::pair("manylinux1", 5), {"manylinux2010", 12}, {"manylinux2014", 17}}) {
    if (text.starts_with(name)) return minor;
  }
  const auto start = text.find('2');
  if (start != 0 && !text.starts_with("manylinux_") && !text.starts_with("glibc")) return std::nullopt;
  const auto numbers = dotted_numbers(replace_all(text.substr(std::min(start, text.size())), "_", "."));
  return numbers.size() > 1 && numbers[0] == 2 ? std::optional(static_cast<int>(numbers[1])) : std::nullopt;
}

/// From the oldest Python that a tag or a lower bound names to the newest that a tag does, or that is out: a
/// wheel for the stable ABI serves those that it does not name.
std::vector<PythonVersion> pythons_in_question(const Reaches& last, const Reaches& next, int newest_minor) {
  std::set<int> named, bounds, threaded;
  for (const auto* reaches : {&last, &next}) {
    for (const auto& reach : *reaches) {
      for (const auto& tag : reach.tags->pythons) {
        const auto minor = tag.starts_with("cp3") ? parse_integer(tag.substr(3)) : std::nullopt;
        if (!minor || *minor > 99) continue;
        named.insert(static_cast<int>(*minor));
        if (std::ranges::count(reach.tags->abis, tag + 't') > 0) threaded.insert(static_cast<int>(*minor));
      }
      for (const auto& clause : reach.requires_python.clauses()) {
        if (clause.op == Specifier::Op::greater_equal && clause.version.at(0) == 3 &&
            clause.version.at(1) > 0 && clause.version.at(1) <= 99)
          bounds.insert(static_cast<int>(clause.version.at(1)));
      }
    }
  }
  // Wheels that name no Python serve all alike.
  if (named.empty()) return {{.minor = bounds.empty() ? 13 : *bounds.rbegin()}};
  std::vector<PythonVersion> pythons;
  for (int minor = std::min(*named.begin(), bounds.empty() ? 99 : *bounds.begin());
       minor <= std::max(*named.rbegin(), newest_minor); ++minor) {
    pythons.push_back({.minor = minor});
    if (threaded.contains(minor)) pythons.push_back({.minor = minor, .free_threaded = true});
  }
  return pythons;
}

/// The oldest glibc on which that Python finds a wheel; nothing if a wheel promises none.
std::optional<int> glibc_floor(const Reaches& reaches, const std::string& platform,
                               const PythonVersion& python) {
  std::set<std::optional<int>> floors;
  for (const auto& reach : reaches) {
    if (reach.is_on(platform) && reach.fits(python) && !reach.tag.starts_with("linux_"))
      floors.insert(glibc_in(reach.tag));
  }
  return floors.empty() ? std::nullopt : *floors.begin();
}

struct Comparison {
  std::string package;
  std::string subject;  ///< "app 2.0".
  std::string last_version;
  Reaches last;
  Reaches next;
  const std::set<std::string>& announced;
  Plan& plan;
  int newest_minor = 0;  ///< Of the Pythons that are out.

  void report(checks::Kind kind, const std::string& loss, const std::string& fix,
              const std::string& names) const {
    plan.problems.push_back(
        checks::finding(kind, fmt::format("{} {}", subject, loss),
                        fmt::format("{}, or announce the loss with --drop {}", fix, names), {package}));
  }

  /// Returns the platforms that are kept.
  std::vector<std::string> check_platforms() const {
    std::set<std::string> had;
    for (const auto& reach : last) had.insert(reach.platform);
    std::vector<std::string> kept, lost;
    for (const auto& platform : had) {
      if (announced.contains(platform)) continue;
      (std::ranges::any_of(next, [&](const Reach& reach) { return reach.is_on(platform); }) ? kept : lost)
          .push_back(platform);
    }
    if (!lost.empty()) {
      report(checks::Kind::lost_platform,
             fmt::format("has no wheel for {}, which {} had", list_in_words(lost, "or"), last_version),
             "build them", join(lost, ","));
    }
    return kept;
  }

  void check_pythons(const std::vector<std::string>& platforms) const {
    std::map<std::string, std::vector<std::string>> by_place;
    for (const auto& python : pythons_in_question(last, next, newest_minor)) {
      const auto allows = [&](const Reach& reach) { return reach.allows(python); };
      if (announced.contains(python.to_string()) || std::ranges::none_of(next, allows)) continue;
      std::vector<std::string> lost_on;
      for (const auto& platform : platforms) {
        const auto fits = [&](const Reach& reach) { return reach.is_on(platform) && reach.fits(python); };
        const auto serves = [&](const Reach& reach) { return fits(reach) && allows(reach); };
        if (std::ranges::any_of(last, serves) && std::ranges::none_of(next, fits))
          lost_on.push_back(platform);
      }
      if (!lost_on.empty())
        by_place[lost_on == platforms ? "" : " on " + list_in_words(lost_on)].push_back(python.to_string());
    }
    for (const auto& [place, lost] : by_place) {
      report(checks::Kind::lost_python,
             fmt::format("has no wheel for Python {}{}, which {} had", list_in_words(lost, "or"), place,
                         last_version),
             "build them, raise Requires-Python", join(lost, ","));
    }
  }

  void check_glibc(const std::string& platform) const {
    for (const auto& python : pythons_in_question(last, next, newest_minor)) {
      const auto before = glibc_floor(last, platform, python), after = glibc_floor(next, platform, python);
      const auto covers = [&](const std::string& name) { return glibc_in(name) >= before; };
      if (!before || after <= before || std::ranges::any_of(announced, covers)) continue;
      report(checks::Kind::raised_glibc,
             fmt::format("needs glibc 2.{} on {}{}, where {} needed 2.{}", *after, platform,
                         platform == "linux-64" ? " (x86_64)" : "", last_version, *before),
             "build it in the older manylinux image", fmt::format("glibc-2.{}", *before));
      return;
    }
  }
};

}  // namespace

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

const Listing::Release* last_release(const Listing& own, const Listing& published) {
  const auto& releases = published.releases();
  const auto last = std::find_if(releases.rbegin(), releases.rend(), [&](const Listing::Release& release) {
    return release.version.compare_public(own.releases().back().version) < 0 &&
           !release.version.is_prerelease() &&
           std::ranges::any_of(release.wheels, [](const auto& wheel) { return !wheel.file->yanked; });
  });
  return last == releases.rend() ? nullptr : &*last;
}

void check_losses(const index::WheelFolder& release, const Listing& own, const Listing& published,
                  const std::set<std::string>& announced, const PackageFacts& facts, Plan& plan) {
  const auto* last = last_release(own, published);
  if (!last) return;
  const auto& version = own.releases().back().version;
  Comparison both{
      own.name(), own.name() + ' ' + version.to_string(), last->version.to_string(), {}, {}, announced, plan};
  both.newest_minor = PythonVersion::parse(facts.init.python.back()).value_or(PythonVersion{}).minor;
  for (const auto& wheel : last->wheels) add_reaches(wheel, wheel.requires_python, both.last);
  // Wheels may be added to a version that is out already.
  for (const auto* listing : {&own, &published}) {
    for (const auto& same : listing->releases()) {
      if (same.version.compare_public(version) != 0) continue;
      for (const auto& wheel : same.wheels) {
        add_reaches(wheel,
                    listing == &own ? &release.metadata(*wheel.file)->requires_python : wheel.requires_python,
                    both.next);
      }
    }
  }
  const auto kept = both.check_platforms();
  both.check_pythons(kept);
  for (const auto& platform : kept) both.check_glibc(platform);
}

}  // namespace cumatrix::gate
