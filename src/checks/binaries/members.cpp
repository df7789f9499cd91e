#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/binaries/back_ends.hpp"
#include "checks/binaries/wording.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/packaging/wheel_name.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Binary;

bool is_native_library(const Binary& binary, const std::string& path) {
  const bool is_code = binary.format == Binary::Format::elf || binary.format == Binary::Format::pe;
  return is_code && binaries::Member{.key = to_lower(path)}.is_library();
}

std::string platform_in_words(const Binary& binary) {
  return fmt::format("{} on {}", binary.format == Binary::Format::pe ? "Windows" : "Linux",
                     binary.arch == Arch::other ? "another processor" : to_string(binary.arch));
}

/// The oldest glibc on which the tags let the wheel be installed; nothing if they name none.
std::optional<int> promised_glibc(const WheelTags& tags) {
  std::optional<int> oldest;
  for (const auto& tag : tags.platforms) {
    std::optional<long long> minor;
    if (glob_match("manylinux_2_*_*", tag)) minor = parse_integer(split(tag, '_')[2]);
    for (const auto& [name, number] :
         {std::pair("manylinux1_", 5), {"manylinux2010_", 12}, {"manylinux2014_", 17}}) {
      if (tag.starts_with(name)) minor = number;
    }
    if (minor && (!oldest || *minor < *oldest)) oldest = static_cast<int>(*minor);
  }
  return oldest;
}

/// The N of the newest GLIBCXX_3.4.N that all systems with this glibc have; nothing if that is not known.
std::optional<int> promised_glibcxx(int glibc_minor) {
  for (const auto& [glibc, glibcxx] :
       {std::pair(17, 19), {24, 22}, {28, 25}, {31, 28}, {34, 29}, {38, 30}, {41, 33}}) {
    if (glibc_minor <= glibc) return glibcxx;
  }
  return std::nullopt;
}

int glibcxx_of(const Binary& binary) {
  constexpr std::string_view k_prefix = "GLIBCXX_3.4.";
  int newest = 0;
  for (const auto& symbol : binary.imports) {
    if (symbol.library != "libstdc++.so.6" || !symbol.version.starts_with(k_prefix)) continue;
    const auto number = parse_integer(symbol.version.substr(k_prefix.size(), 3));
    newest = std::max(newest, static_cast<int>(number.value_or(0)));
  }
  return newest;
}

/// "x86_64-linux-gnu" or "win_amd64", if the module's name has a platform.
std::string named_platform(const std::string& path) {
  const auto parts = split(path.substr(path.rfind('/') + 1), '.');
  if (parts.size() != 3) return {};
  const auto& suffix = parts[1];
  const auto dash = glob_match("cpython-*-*", suffix) ? suffix.find('-', 8)
                    : glob_match("cp3*-*", suffix)    ? suffix.find('-')
                                                      : std::string::npos;
  return dash == std::string::npos ? "" : suffix.substr(dash + 1);
}

/// "311" or "313t" for a module that only that Python imports, by its name or by the DLL that it links.
std::string python_of(const std::string& path, const Binary& binary) {
  const auto parts = split(path.substr(path.rfind('/') + 1), '.');
  const auto suffix = split(parts.size() == 3 ? parts[1] : "", '-');
  if (suffix.size() > 1 && suffix[0] == "cpython") return suffix[1];
  if (!suffix.empty() && glob_match("cp3?*", suffix[0])) return suffix[0].substr(2);
  for (const auto& name : binary.needed) {
    if (glob_match("python3?*.dll", name) && name != "python3t.dll") return name.substr(6, name.size() - 10);
  }
  return {};
}

class MemberCheck {
public:
  MemberCheck(const WheelFacts& wheel, const Cell& cell, Findings& found)
      : m_wheel(wheel),
        m_cell(cell),
        m_found(found),
        m_tags(WheelName::parse(wheel.package.file).value().tags) {}

  void check_whole() {
    std::vector<std::string> broken;
    for (const auto& [path, binary] : m_wheel.contents.binaries) {
      const bool is_library = binaries::Member{.key = to_lower(path)}.is_library();
      if (binary->over_limit) {
        m_found.add(
            not_inspected(shown(path) + " of " + m_wheel.title(), binary->fault, "", {m_wheel.package.name}));
      } else if (!binary->fault.empty()) {
        broken.push_back(path + ": " + binary->fault);
        m_has_broken_library |= is_library;
      } else if (binary->format == Binary::Format::other && is_module_name(path)) {
        broken.push_back(path + ": it is neither an ELF nor a PE library");
        m_has_broken_library = true;
      }
    }
    if (broken.empty()) return;
    say(Kind::bad_binary, m_wheel.ours && m_has_broken_library,
        m_wheel.title() + " has a damaged binary" + first_lines(broken), "build it again");
  }

  void check_glibc() {
    const auto glibc_of = [](const Binary& binary) { return binary.glibc_minor; };
    const auto promised = m_wheel.ours ? promised_glibc(m_tags) : std::nullopt;
    const auto over_tag = promised ? over(*promised, "GLIBC_2.", glibc_of) : Excess{};
    if (!over_tag.lines.empty()) {
      say(Kind::wrong_tag, over_tag.is_loaded,
          fmt::format("{} needs glibc 2.{}, but its tag promises 2.{}{}", m_wheel.package.file,
                      over_tag.newest, *promised, first_lines(over_tag.lines)),
          fmt::format("build it on a system with glibc 2.{}, or tag it manylinux_2_{}", *promised,
                      over_tag.newest));
      return;
    }
    const auto over_cell = over(m_cell.target.glibc_minor, "GLIBC_2.", glibc_of);
    if (over_cell.lines.empty()) return;
    // A row with no GLIBC says nothing of its machine, which may be the one that built the wheel.
    const bool stated = m_cell.entry.kind == CellKind::gate || !m_cell.entry.row.get(row_key::glibc).empty();
    say(Kind::newer_glibc, m_wheel.ours && stated && over_cell.is_loaded,
        fmt::format("{} needs glibc 2.{}, and the cell has 2.{}{}", m_wheel.title(), over_cell.newest,
                    m_cell.target.glibc_minor, first_lines(over_cell.lines)),
        "build it on an older system, or raise the cell's glibc");
  }

  void check_glibcxx() {
    const auto glibc = promised_glibc(m_tags);
    const auto promised = glibc ? promised_glibcxx(*glibc) : std::nullopt;
    const auto is_own_copy = [](const auto& entry) { return entry.first.ends_with("/libstdc++.so.6"); };
    if (!promised || std::ranges::any_of(m_wheel.contents.binaries, is_own_copy)) return;
    const auto excess = over(*promised, "GLIBCXX_3.4.", glibcxx_of);
    if (excess.lines.empty()) return;
    // Unlike glibc it can be replaced, so an old system may have a newer one.
    const auto cells = promised_glibcxx(m_cell.target.glibc_minor);
    say(Kind::wrong_tag, cells && over(*cells, "", glibcxx_of).is_loaded,
        fmt::format("{} needs a newer libstdc++ than the GLIBCXX_3.4.{} of systems with glibc 2.{}{}",
                    m_wheel.package.file, *promised, *glibc, first_lines(excess.lines)),
        "build it in the manylinux image of its tag, or link with -static-libstdc++");
  }

  /// Python imports no module whose name has another platform, as a cross build may leave it.
  void check_module_names() {
    const bool is_arm = m_cell.declared.arch == Arch::arm64;
    const std::string expected = m_cell.declared.os == Os::windows ? (is_arm ? "win_arm64" : "win_amd64")
                                 : is_arm                          ? "aarch64-linux-gnu"
                                                                   : "x86_64-linux-gnu";
    std::map<std::string, std::string> misnamed;
    std::set<std::string> found;
    each_native_binary(m_wheel, m_cell.declared, [&](const std::string& path, const Binary& binary) {
      if (!binary.is_module) return;
      if (const auto named = named_platform(path); named.empty() || named == expected) {
        found.insert(module_of(path));
      } else {
        misnamed[module_of(path)] = path;
      }
    });
    std::vector<std::string> lines;
    for (const auto& [name, path] : misnamed) {
      if (!found.contains(name)) lines.push_back(path);
    }
    if (lines.empty()) return;
    say(Kind::wrong_tag, true,
        fmt::format("{} has modules that Python will not find, since their names lack {}{}",
                    m_wheel.package.file, expected, first_lines(lines)),
        "build them with the EXT_SUFFIX of the Python that they are for");
  }

  /// A wheel may carry libraries for several platforms, and choose among them.
  void check_processor() {
    std::set<std::string> native, platforms;
    each_native_binary(m_wheel, m_cell.declared,
                       [&](const std::string& path, const Binary&) { native.insert(stem_of(path)); });
    std::vector<std::string> foreign, all;
    for (const auto& [path, binary] : m_wheel.contents.binaries) {
      if (!is_native_library(*binary, path)) continue;
      platforms.insert(platform_in_words(*binary));
      all.push_back(path + " is for " + platform_in_words(*binary));
      if (!native.contains(stem_of(path))) foreign.push_back(all.back());
    }
    const bool is_any = std::ranges::find(m_tags.platforms, "any") != m_tags.platforms.end();
    if (is_any && platforms.size() == 1) {
      say(Kind::wrong_tag, true,
          m_wheel.package.file + " is tagged for any platform, but its libraries are for one" +
              first_lines(all),
          "give it that platform's tag");
    } else if (!foreign.empty()) {
      const auto is_module = [&](const auto& entry) {
        return entry.second->is_module && !native.contains(stem_of(entry.first));
      };
      say(Kind::wrong_tag,
          foreign.size() == all.size() || !is_any ||
              std::ranges::any_of(m_wheel.contents.binaries, is_module),
          fmt::format("{} has libraries that are not for {}{}", m_wheel.package.file,
                      m_cell.target.platform.name(), first_lines(foreign)),
          "build them for the platform of its tag");
    }
  }

  void check_python() {
    std::map<std::string, std::map<std::string, std::string>> modules;  // By folder and name, then by Python.
    each_native_binary(m_wheel, m_cell.declared, [&](const std::string& path, const Binary& binary) {
      if (binary.is_module) modules[module_of(path)][python_of(path, binary)] = path;
    });
    const auto& python = m_cell.target.python;
    const bool for_many =
        m_tags.abis == std::vector<std::string>{"abi3"} ||
        (m_tags.abis == std::vector<std::string>{"none"} && m_tags.pythons.front().starts_with("py"));
    std::vector<std::string> lines;
    for (const auto& [name, builds] : modules) {
      if (const auto any = builds.find(""); any != builds.end()) {
        if (python.free_threaded && python.minor < 15 && any->second.ends_with(".abi3.so") &&
            !builds.contains(python.no_dot()))
          lines.push_back(any->second + " is for the stable ABI, which free-threaded Python lacks");
      } else if (!builds.contains(python.no_dot()) || (for_many && builds.size() == 1)) {
        lines.push_back(fmt::format("{} is for cp{} alone", builds.begin()->second, builds.begin()->first));
      }
    }
    if (!lines.empty())
      say(Kind::wrong_tag, true,
          m_wheel.package.file + " has modules that not every Python of its tag can import" +
              first_lines(lines),
          "build them for the ABI of its tag, or change the tag");
  }

private:
  /// The binaries that need a newer version of something than a limit.
  struct Excess {
    std::vector<std::string> lines;
    int newest = 0;
    bool is_loaded = false;  ///< Not all of them are back ends for other makers' GPUs.
  };

  Excess over(int limit, std::string_view prefix, const std::function<int(const Binary&)>& needed_by) const {
    Excess excess;
    each_native_binary(m_wheel, m_cell.declared, [&](const std::string& path, const Binary& binary) {
      const int needed = needed_by(binary);
      if (needed <= limit) return;
      const bool is_loaded = !is_other_back_end(binary, m_wheel);
      excess.lines.push_back(
          fmt::format("{} needs {}{}{}", path, prefix, needed, is_loaded ? "" : ", but is for other GPUs"));
      excess.newest = std::max(excess.newest, needed);
      excess.is_loaded |= is_loaded;
    });
    return excess;
  }

  /// With its folder.
  static std::string module_of(const std::string& path) {
    return path.substr(0, path.rfind('/') + 1) + stem_of(path);
  }

  /// "_ext" of "app/_ext.abi3.so", and "work" of both libwork.so.1 and work.dll.
  static std::string stem_of(const std::string& path) {
    const auto name = path.substr(path.rfind('/') + 1);
    return name.substr(0, name.find('.')).substr(name.starts_with("lib") ? 3 : 0);
  }

  /// Any other .so may be a linker script, or a link that was packed as its text.
  static bool is_module_name(const std::string& path) {
    return path.ends_with(".pyd") || path.ends_with(".abi3.so") || glob_match("*.cpython-*-linux-*.so", path);
  }

  void say(Kind kind, bool blocks, std::string message, std::string fix) {
    auto said = finding(kind, std::move(message), m_wheel.ours ? std::move(fix) : "", {m_wheel.package.name});
    blocks ? m_found.add(std::move(said)) : m_found.warn(std::move(said));
  }

  const WheelFacts& m_wheel;
  const Cell& m_cell;
  Findings& m_found;
  WheelTags m_tags;
  bool m_has_broken_library = false;
};

}  // namespace

void check_members(const WheelFacts& wheel, const Cell& cell, Findings& found) {
  if (wheel.contents.binaries.empty()) return;
  MemberCheck check(wheel, cell, found);
  check.check_whole();
  check.check_glibc();
  if (!wheel.ours) return;
  check.check_glibcxx();
  check.check_processor();
  check.check_module_names();
  check.check_python();
}

}  // namespace cumatrix::checks
