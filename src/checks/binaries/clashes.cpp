#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "checks/binaries/wording.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Member;
using Members = std::span<const Member>;

/// Careless packaging leaves these at the top of a wheel, and nothing imports them.
constexpr std::array k_stray_names{"__init__.py", "benchmark", "benchmarks", "build",    "conftest.py",
                                   "doc",         "docs",      "example",    "examples", "samples",
                                   "scripts",     "setup.py",  "test",       "test.py",  "testing",
                                   "tests",       "tests.py",  ".data"};

/// The members at or under each top-level name.
void add_tops(const WheelFacts& wheel,
              std::map<std::string_view, std::vector<std::pair<const WheelFacts*, Members>>>& tops) {
  for (Members rest = wheel.contents.directory->members; !rest.empty();) {
    const std::string_view key = rest.front().key;
    const auto slash = key.find('/');
    const auto top = key.substr(0, slash == key.npos ? slash : slash + 1);
    const auto end =
        slash == key.npos ? rest.begin() + 1 : std::ranges::partition_point(rest, [&](const Member& member) {
          return member.key.starts_with(top);
        });
    if (!top.ends_with(".dist-info/"))
      tops[key.substr(0, slash)].emplace_back(&wheel, Members(rest.begin(), end));
    rest = Members(end, rest.end());
  }
}

/// An __init__.py with only folders beside it makes a namespace that wheels share, and any copy will do.
bool only_marks_namespace(const Member& member, Members siblings) {
  if (member.filename() != "__init__.py" || member.size > 1024) return false;
  const auto folder = std::string_view(member.key).substr(0, member.key.rfind('/') + 1);
  bool has_folders = false;
  for (const auto& other : siblings) {
    if (&other == &member || !other.key.starts_with(folder)) continue;
    if (other.key.find('/', folder.size()) == std::string::npos && other.key.ends_with(".py"))
      return folder == "backports/";
    has_folders = true;
  }
  return has_folders;
}

bool is_loaded(const Member& member) {
  if (member.is_library() && member.key.starts_with(".data/")) return true;
  const auto top = std::string_view(member.key).substr(0, member.key.find('/'));
  return (member.is_library() || member.key.ends_with(".py")) &&
         std::ranges::find(k_stray_names, top) == k_stray_names.end();
}

struct Clash {
  std::vector<std::string> grave;
  std::vector<std::string> stray;
  std::vector<std::string> file_and_folder;
};

void find_files_that_are_folders(Members files, Members other, Os os, Clash& clash) {
  for (const auto& file : files) {
    const auto folder = file.key + '/';
    for (auto inside = std::ranges::lower_bound(other, folder, {}, &Member::key);
         inside != other.end() && inside->key.starts_with(folder); ++inside) {
      if (os != Os::windows && !inside->installed_path().starts_with(file.installed_path())) continue;
      clash.file_and_folder.push_back(file.installed_path());
      break;
    }
  }
}

void compare(Members one, Members other, bool under_test, Os os, Clash& clash) {
  if (one.size() > other.size()) std::swap(one, other);
  find_files_that_are_folders(one, other, os, clash);
  find_files_that_are_folders(other, one, os, clash);
  for (const auto& member : one) {
    // Not equal_range: clang 14, which builds the fuzzers, cannot compile a subrange.
    const Members twins(std::ranges::lower_bound(other, member.key, {}, &Member::key),
                        std::ranges::upper_bound(other, member.key, {}, &Member::key));
    for (const auto& twin : twins) {
      if (twin.crc == member.crc && twin.size == member.size) continue;
      const auto path = member.installed_path();
      if (os != Os::windows && path != twin.installed_path()) continue;
      const bool grave =
          under_test ||
          (is_loaded(member) && !(only_marks_namespace(member, one) && only_marks_namespace(twin, other)));
      auto& paths = grave ? clash.grave : clash.stray;
      paths.insert(member.is_library() ? paths.begin() : paths.end(), path);
    }
  }
}

}  // namespace

void check_clashes(Wheels wheels, Os os, Findings& found) {
  std::map<std::string_view, std::vector<std::pair<const WheelFacts*, Members>>> tops;
  for (const auto* wheel : wheels) {
    if (wheel->contents.directory) add_tops(*wheel, tops);
  }
  const auto place_of = [&](const WheelFacts* wheel) {
    return std::ranges::find(wheels, wheel) - wheels.begin();
  };
  std::map<std::pair<std::ptrdiff_t, std::ptrdiff_t>, Clash> clashes;
  for (const auto& [top, holders] : tops) {
    for (auto one = holders.begin(); one != holders.end(); ++one) {
      for (auto other = one + 1; other != holders.end(); ++other) {
        if (one->first == other->first) continue;
        compare(one->second, other->second, one->first->ours || other->first->ours, os,
                clashes[{place_of(one->first), place_of(other->first)}]);
      }
    }
  }
  for (const auto& [pair, clash] : clashes) {
    const auto &one = *wheels[pair.first], &other = *wheels[pair.second];
    const auto* fix = one.ours || other.ours
                          ? "leave the files out of the wheel under test, or install only one of the two"
                          : "install only one of the two";
    if (!clash.file_and_folder.empty()) {
      found.add(
          finding(Kind::file_clash,
                  fmt::format("{} and {} cannot both be installed: one has a file where the other has a "
                              "folder{}",
                              one.title(), other.title(), first_lines(clash.file_and_folder)),
                  fix, {one.package.name, other.package.name}));
    }
    if (clash.grave.empty() && clash.stray.empty()) continue;
    auto paths = clash.grave;
    paths.insert(paths.end(), clash.stray.begin(), clash.stray.end());
    auto said =
        finding(Kind::file_clash,
                fmt::format("{} and {} write different bytes to {}, and the last one installed wins{}",
                            one.title(), other.title(), count_of(paths.size(), "file"), first_lines(paths)),
                fix, {one.package.name, other.package.name});
    clash.grave.empty() ? found.warn(std::move(said)) : found.add(std::move(said));
  }
}

}  // namespace cumatrix::checks
