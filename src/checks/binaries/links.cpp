#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks/binaries/back_ends.hpp"
#include "checks/binaries/symbol_search.hpp"
#include "checks/binaries/wording.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Binary;

/// The links of one wheel's binaries. A finding is about the wheel, and lists the binaries.
class LinkCheck {
public:
  LinkCheck(const WheelFacts& wheel, const LibraryPool& pool, const Declared& declared, Findings& found)
      : m_wheel(wheel), m_pool(pool), m_declared(declared), m_found(found) {}

  void run(std::vector<Library>& wanted) {
    each_native_binary(m_wheel, m_declared, [&](const std::string& path, const Binary& binary) {
      for (const auto& name : binary.needed) {
        if (const auto numbered = NumberedName::parse(name); numbered && is_there(name, *numbered))
          m_served[numbered->stem].emplace(path, &binary);
      }
    });
    each_native_binary(m_wheel, m_declared, [&](const std::string& path, const Binary& binary) {
      if (!check_needs(path, binary)) return;
      const SymbolSearch search(binary, m_wheel, m_pool);
      wanted.insert(wanted.end(), search.wanted.begin(), search.wanted.end());
      for (const auto& [symbol, owner] : search.missing)
        m_missing[owner.wheel->title()].add(owner, path, symbol->name);
      if (m_wheel.ours) check_providers(path, binary, wanted);
      for (const auto* symbol : search.undefined) m_undefined.symbols[path].push_back(symbol->name);
      // A wheel that was not all read is reported as that.
      if (search.unread && m_wheel.unread.empty()) say_unread(*search.unread);
    });
    if (wanted.empty()) report();
  }

private:
  struct Lack {
    const WheelFacts* owner = nullptr;                        ///< Null if no library answers for the symbols.
    std::map<std::string, std::vector<std::string>> symbols;  ///< By the path of the binary that needs them.

    void add(const Library& library, const std::string& path, const std::string& symbol) {
      owner = library.wheel;
      symbols[path].push_back(symbol);
    }
  };
  struct OtherMajor {
    std::string instead;  ///< What the cell has.
    std::string package;
    std::vector<std::string> paths;
    std::string through;  ///< The package whose library needs it, if that is not the wheel's own.
  };

  std::optional<int> rows_major() const {
    const auto cuda = CudaVersion::parse(m_declared.cuda);
    return cuda ? std::optional(cuda->major) : std::nullopt;
  }

  /// The row's, or else that of the CUDA runtime in the cell.
  std::optional<int> cells_major() const {
    if (rows_major()) return rows_major();
    const std::string stem = m_declared.os == Os::windows ? "cudart64_" : "libcudart.so.";
    const auto runtimes = m_pool.numbered(stem);
    return runtimes.empty() ? std::nullopt : NumberedName{stem, runtimes.front().first}.cuda_major();
  }

  bool is_there(const std::string& name, const NumberedName& numbered) const {
    if (!m_pool.named(name, m_wheel).empty()) return true;
    return numbered.cuda_major() && numbered.cuda_major() == cells_major();
  }

  /// What the cell has under another number, if anything.
  std::optional<OtherMajor> other_major(const std::string& name) const {
    const auto numbered = NumberedName::parse(name);
    if (!numbered || binaries::is_distributions(name)) return std::nullopt;
    const auto major = numbered->cuda_major();
    if (m_declared.local_toolkit && is_toolkits(name) && (!major || major == rows_major()))
      return std::nullopt;
    const auto others = m_pool.numbered(numbered->stem);
    const auto is_same = [&](const auto& other) { return other.first == numbered->number; };
    if (std::ranges::any_of(others, is_same)) return std::nullopt;
    if (!others.empty()) {
      const auto& library = others.front().second;
      return OtherMajor{fmt::format("{} has {}", library.wheel->title(), shown(library.member->filename())),
                        library.wheel->package.name};
    }
    if (!m_wheel.ours || !major || !rows_major() || major == rows_major()) return std::nullopt;
    return OtherMajor{"the row has CUDA " + m_declared.cuda};
  }

  /// False if the binary is a build for another stack than this cell's.
  bool check_needs(const std::string& path, const Binary& binary) {
    if (is_other_back_end(binary, m_wheel)) return false;
    std::vector<std::string> absent;
    for (const auto& name : binary.needed) {
      if (!is_machines(name) && m_pool.named(name, m_wheel).empty()) absent.push_back(name);
    }
    if (!absent.empty() && m_pool.unlisted()) {
      m_found.add(not_inspected("links", m_pool.unlisted()->unread.at(""), "", {m_wheel.package.name}));
      return false;
    }
    const auto has_a_twin = [&](const std::string& name) {
      const auto numbered = NumberedName::parse(name);
      if (!numbered || !m_served.contains(numbered->stem)) return false;
      const auto major = numbered->cuda_major();
      if (!other_major(name) && (!major || major == cells_major())) return false;
      // Only the number of a CUDA major is sure to show in the name of a build.
      return !m_wheel.ours || !major ||
             std::ranges::any_of(m_served.at(numbered->stem), [&](const auto& other) {
               return is_twin(path, binary, *major, other.first, *other.second);
             });
    };
    if (std::ranges::any_of(absent, has_a_twin)) return false;
    // One that lacks other libraries too may be a plug-in for a package that the cell does not have.
    const auto is_explained = [](const std::string& name) {
      return binaries::is_renamed(name) || is_toolkits(name);
    };
    const bool is_plug_in = !std::ranges::all_of(absent, is_explained);
    for (const auto& name : absent) {
      if (const auto other = other_major(name)) {
        m_other_majors.try_emplace(name, *other).first->second.paths.push_back(path);
      } else if (m_wheel.ours && !is_plug_in && binaries::is_renamed(name)) {
        m_lost.push_back(fmt::format("{} needs {}", path, name));
      } else if (m_wheel.ours && !(m_declared.local_toolkit && is_toolkits(name))) {
        m_absent.insert(name);
      }
    }
    return true;
  }

  /// A binary does not load if a library that it links does not. A large one is not fetched for this alone.
  void check_providers(const std::string& path, const Binary& binary, std::vector<Library>& wanted) {
    constexpr std::uint64_t k_largest_fetched = 8 << 20;
    for (const auto& direct : binary.needed) {
      const auto named = m_pool.named(direct, m_wheel);
      // Of several with one name, the package may choose.
      if (named.size() != 1 || named.front().wheel->ours || m_pool.unlisted()) continue;
      const auto& [wheel, member] = named.front();
      const bool is_read_for_symbols =
          std::ranges::find(binary.imports, direct, &binaries::Import::library) != binary.imports.end();
      if (!is_read_for_symbols && member->span > k_largest_fetched) continue;
      const auto* provider = wheel->binary(*member);
      if (!provider) {
        if (wheel->unread.contains(member->path)) {
          say_unread(named.front());
        } else if (std::ranges::find(wanted, named.front()) == wanted.end()) {
          wanted.push_back(named.front());
        }
        continue;
      }
      for (const auto& name : provider->needed) {
        if (is_machines(name) || !m_pool.named(name, *wheel).empty()) continue;
        auto other = other_major(name);
        if (!other || other->package.empty()) continue;
        other->through = wheel->package.name;
        m_other_majors.try_emplace(name, *other)
            .first->second.paths.push_back(fmt::format("{}, through {} of {}", path, direct, wheel->title()));
      }
    }
  }

  void say_unread(const Library& library) {
    const auto* binary = library.wheel->binary(*library.member);
    const auto& path = library.member->path;
    m_found.add(not_inspected(
        "the symbols of " + m_wheel.title(), binary ? binary->fault : library.wheel->unread.at(path),
        fmt::format("not read: {} in {}", shown(path), library.wheel->title()), {m_wheel.package.name}));
  }

  void report_lack(const Lack& lack) {
    std::set<std::string> distinct;
    std::vector<std::string> lines;
    for (auto [path, symbols] : lack.symbols) {
      distinct.insert(symbols.begin(), symbols.end());
      std::ranges::sort(symbols);
      std::ranges::transform(symbols, symbols.begin(), binaries::demangled);
      lines.push_back(
          fmt::format("\n  {} needs{}", shown(path), replace_all(first_lines(symbols), "\n", "\n  ")));
    }
    constexpr std::size_t k_most = 3;
    if (const auto count = lines.size(); count > k_most) {
      lines.resize(k_most);
      lines.push_back(fmt::format("\n  and {} more of its binaries", count - k_most));
    }
    if (!lack.owner) {
      const auto is_device_links = [](const std::string& symbol) {
        return symbol.starts_with(k_device_link);
      };
      return m_found.add(finding(Kind::missing_symbol,
                                 fmt::format("{} needs {} that no library of the cell has{}", m_wheel.title(),
                                             count_of(distinct.size(), "symbol"), join(lines, "")),
                                 std::ranges::any_of(distinct, is_device_links)
                                     ? "link its device code, with nvcc -dlink, or compile without -rdc"
                                     : "add the source file or library that defines it to the build, or "
                                       "require the release that has it",
                                 {m_wheel.package.name}));
    }
    const auto& owner = lack.owner->package;
    if (lack.owner == &m_wheel) {
      return m_found.add(
          finding(Kind::missing_symbol,
                  fmt::format("{} needs {} that its own libraries lack{}", m_wheel.title(),
                              count_of(distinct.size(), "symbol"), join(lines, "")),
                  m_wheel.ours ? "build all its libraries from one source" : "take another release of it",
                  {owner.name}));
    }
    m_found.add(finding(
        Kind::missing_symbol,
        fmt::format("{} needs {} that {} lacks{}", m_wheel.title(), count_of(distinct.size(), "symbol"),
                    lack.owner->title(), join(lines, "")),
        m_wheel.ours ? fmt::format("build it against this {0}, or require the {0} that it was built against",
                                   owner.name)
                     : fmt::format("take releases of {} and {} that were built for each other",
                                   m_wheel.package.name, owner.name),
        {m_wheel.package.name, owner.name}));
  }

  void report() {
    for (const auto& [title, lack] : m_missing) report_lack(lack);
    if (!m_undefined.symbols.empty()) report_lack(m_undefined);
    for (const auto& [name, other] : m_other_majors) {
      std::vector<std::string> packages{m_wheel.package.name};
      if (!other.package.empty()) packages.push_back(other.package);
      if (!other.through.empty() && other.through != other.package) packages.push_back(other.through);
      m_found.add(finding(Kind::other_major,
                          fmt::format("{} needs {}, but {}{}", m_wheel.title(), shown(name), other.instead,
                                      first_lines(other.paths)),
                          m_wheel.ours && other.through.empty()
                              ? "build it against the cell's major"
                              : fmt::format("take a build of {} for the cell's major",
                                            other.through.empty() ? "it" : other.through),
                          packages));
    }
    if (!m_lost.empty()) {
      m_found.add(finding(
          Kind::absent_library,
          fmt::format("{} needs libraries that were renamed for a wheel, and no wheel of the cell has them{}",
                      m_wheel.title(), first_lines(m_lost)),
          "link the library under its own name, or require the very wheel that it was linked from",
          {m_wheel.package.name}));
    }
    if (m_absent.empty()) return;
    m_found.warn(
        finding(Kind::absent_library,
                fmt::format("{} needs libraries that no wheel of the cell has, so the machine must{}",
                            m_wheel.title(), first_lines({m_absent.begin(), m_absent.end()})),
                "require the wheels that have them, or copy them in, as auditwheel and delvewheel do",
                {m_wheel.package.name}));
  }

  const WheelFacts& m_wheel;
  const LibraryPool& m_pool;
  const Declared& m_declared;
  Findings& m_found;
  /// By a library's stem, the wheel's binaries that need the cell's number of it.
  std::map<std::string, std::map<std::string, const Binary*>> m_served;
  std::map<std::string, Lack> m_missing;
  std::map<std::string, OtherMajor> m_other_majors;
  std::set<std::string> m_absent;
  std::vector<std::string> m_lost;  ///< Absent libraries that no machine can have.
  Lack m_undefined;
};

}  // namespace

std::vector<Library> check_links(Wheels subjects, Wheels wheels, const Declared& declared, Findings& found) {
  std::vector<Library> wanted;
  const auto has_binaries = [](const WheelFacts* wheel) { return !wheel->contents.binaries.empty(); };
  if (std::ranges::none_of(subjects, has_binaries)) return wanted;
  const LibraryPool pool(wheels, declared.os);
  for (const auto* wheel : subjects) LinkCheck(*wheel, pool, declared, found).run(wanted);
  return wanted;
}

}  // namespace cumatrix::checks
