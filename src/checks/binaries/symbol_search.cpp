#include "checks/binaries/symbol_search.hpp"

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/binaries/library_names.hpp"

namespace cumatrix::checks {
namespace {

using binaries::Binary;
using binaries::Import;

/// Null unless it was read, and is a whole binary.
const Binary* summary_of(const Library& library) {
  const auto* binary = library.wheel->binary(*library.member);
  return binary && binary->fault.empty() ? binary : nullptr;
}

bool defines(const Library& library, const Import& symbol) {
  const auto* binary = summary_of(library);
  return binary && binary->defines(symbol.name, symbol.version);
}

bool found_in(std::span<const Library> libraries, const Import& symbol) {
  return std::ranges::any_of(libraries, [&](const Library& library) { return defines(library, symbol); });
}

/// As "my_ops::" is after my-ops. A module built with hidden symbols exports nothing of its own namespace.
bool is_named_after(const WheelFacts& wheel, std::string_view name_space) {
  return to_lower(name_space) == replace_all(wheel.package.name, "-", "_") + "::";
}

/// What the binary needs, directly or not, as far as that has been read; the direct ones first.
struct Closure {
  std::vector<Library> libraries;
  std::size_t direct = 0;
  bool has_absent = false;    ///< Some library is in no wheel, and not the system's.
  bool may_lack_cxx = false;  ///< One of those may have a C++ interface.

  Closure(const Binary& binary, const WheelFacts& wheel, const LibraryPool& pool) {
    std::set<const binaries::Member*> seen;
    const auto add_needs = [&](const Binary& user, const WheelFacts& from) {
      for (const auto& name : user.needed) {
        const auto named = pool.named(name, from);
        const bool is_absent = named.empty() && !binaries::is_machines(name);
        has_absent |= is_absent;
        may_lack_cxx |= is_absent && !binaries::is_toolkits(name) && !name.starts_with("libgomp.");
        for (const auto& library : named) {
          if (seen.insert(library.member).second) libraries.push_back(library);
        }
      }
    };
    add_needs(binary, wheel);
    direct = libraries.size();
    // NOLINTNEXTLINE(modernize-loop-convert): it grows.
    for (std::size_t i = 0; i < libraries.size(); ++i) {
      if (const auto* next = summary_of(libraries[i])) add_needs(*next, *libraries[i].wheel);
    }
  }
};

/// The first that owns the namespace; null if none does. An extension may add to the namespace of what it
/// extends, so the binary's own wheel comes last, and only if all that it needs is there.
const Library* owner_in(const Closure& closure, std::string_view name_space, const WheelFacts& wheel) {
  const Library* own = nullptr;
  for (const auto& library : closure.libraries) {
    if (!summary_of(library) || !summary_of(library)->owns(name_space)) continue;
    if (library.wheel != &wheel) return &library;
    if (!own) own = &library;
  }
  return closure.has_absent ? nullptr : own;
}

/// True if all of them have been read. Otherwise notes the smallest that can be, or one that cannot.
bool have_all(std::span<const Library> libraries, std::optional<Library>& next,
              std::optional<Library>& unread) {
  bool all = true;
  for (const auto& library : libraries) {
    if (summary_of(library)) continue;
    all = false;
    if (library.wheel->binary(*library.member) || library.wheel->unread.contains(library.member->path)) {
      unread = library;
    } else if (!next || library.member->span < next->member->span) {
      next = library;
    }
  }
  return all;
}

void find_undefined(std::vector<const Import*> symbols, const Closure& closure, const WheelFacts& wheel,
                    const LibraryPool& pool, SymbolSearch& search) {
  std::erase_if(symbols, [&](const Import* symbol) {
    // The wheel's programs count too: a plug-in takes symbols from what loads it.
    const auto has_it = [&](const auto& entry) {
      return entry.second->over_limit || entry.second->defines(symbol->name);
    };
    return std::ranges::any_of(wheel.contents.binaries, has_it) || found_in(pool.all(), *symbol) ||
           (closure.may_lack_cxx && !symbol->name.starts_with(k_device_link));
  });
  const auto is_cxx = [](const Import* symbol) { return !symbol->name.starts_with(k_device_link); };
  if (std::ranges::any_of(symbols, is_cxx)) {
    // What it names, and then any library that may have been loaded for all. NVIDIA's have a C interface.
    auto others = pool.all();
    std::erase_if(others,
                  [](const Library& library) { return library.wheel->package.name.starts_with("nvidia-"); });
    std::optional<Library> next;
    bool complete = have_all(std::span(closure.libraries).first(closure.direct), next, search.unread);
    if (!next) complete &= have_all(others, next, search.unread);
    if (next) search.wanted.push_back(*next);
    if (!complete || pool.unlisted()) std::erase_if(symbols, is_cxx);
  }
  search.undefined = std::move(symbols);
}

}  // namespace

SymbolSearch::SymbolSearch(const Binary& binary, const WheelFacts& wheel, const LibraryPool& pool) {
  const Closure closure(binary, wheel, pool);
  std::map<std::string, std::vector<const Import*>> by_library, by_namespace;
  for (const auto& symbol : binary.imports) {
    if (!symbol.library.empty()) {
      by_library[symbol.library].push_back(&symbol);
    } else if (!found_in(closure.libraries, symbol)) {
      by_namespace[binaries::namespace_of(symbol.name)].push_back(&symbol);
    }
  }
  std::vector<const Import*> unowned;
  std::ranges::copy_if(by_namespace[""], std::back_inserter(unowned),
                       [](const Import* symbol) { return binaries::is_global_cxx(symbol->name); });
  by_namespace.erase("");
  // This one is no call to the CUDA runtime, whatever its prefix says.
  std::erase_if(by_namespace["cuda"], [&](const Import* symbol) {
    if (wheel.ours && symbol->name.starts_with(k_device_link)) unowned.push_back(symbol);
    return symbol->name.starts_with(k_device_link);
  });

  for (const auto& [name, symbols] : by_library) {
    const auto named = pool.named(name, wheel);
    std::optional<Library> next;
    if (!have_all(named, next, unread) && next) wanted.push_back(*next);
    if (named.empty() || !std::ranges::all_of(named, summary_of)) continue;
    // In ELF a symbol may have moved, with its version, to a library that the named one needs.
    const bool may_move = binary.format == Binary::Format::elf;
    const Closure below(*summary_of(named.front()), *named.front().wheel, pool);
    auto siblings = may_move ? below.libraries : std::vector<Library>();
    std::erase_if(siblings, [&](const Library& library) { return library.wheel != named.front().wheel; });
    for (const auto* symbol : symbols) {
      if (found_in(named, *symbol) || (may_move && found_in(closure.libraries, *symbol))) continue;
      if (have_all(siblings, next, unread)) missing.push_back({symbol, named.front()});
    }
    if (next && (wanted.empty() || wanted.back() != *next)) wanted.push_back(*next);
  }

  std::optional<Library> next;
  for (auto& [name_space, symbols] : by_namespace) {
    std::erase_if(symbols, [&](const Import* symbol) { return found_in(pool.all(), *symbol); });
    if (symbols.empty()) continue;
    const Library* owner = owner_in(closure, name_space, wheel);
    bool complete = true;
    std::optional<Library> own_next;
    const auto look_in = [&](std::span<const Library> ring, bool only_likely) {
      if (own_next) return;
      std::vector<Library> candidates;
      std::ranges::copy_if(ring, std::back_inserter(candidates), [&](const Library& library) {
        return !only_likely || library.wheel == owner->wheel || library.wheel == &wheel;
      });
      complete &= have_all(candidates, own_next, unread);
    };
    // If another wheel owns them, they can only be in that wheel, in the binary's own, or in what it names.
    const bool is_anothers = owner && owner->wheel != &wheel;
    const std::span<const Library> needed(closure.libraries);
    look_in(needed.first(closure.direct), is_anothers);
    look_in(needed.subspan(closure.direct), is_anothers);
    if (owner) look_in(pool.all(), true);
    look_in(needed.first(closure.direct), false);
    if (own_next && (!next || own_next->member->span < next->member->span)) next = own_next;
    // Any other namespace may be that of an optional package, which the cell lacks.
    if (complete && !owner && name_space.ends_with("::") &&
        (binary.owns(name_space) || is_named_after(wheel, name_space)))
      unowned.insert(unowned.end(), symbols.begin(), symbols.end());
    if (!complete || !owner) continue;
    for (const auto* symbol : symbols) missing.push_back({symbol, *owner});
  }
  if (next) wanted.push_back(*next);
  if (wheel.ours && wanted.empty() && !unowned.empty())
    find_undefined(std::move(unowned), closure, wheel, pool, *this);
}

}  // namespace cumatrix::checks
