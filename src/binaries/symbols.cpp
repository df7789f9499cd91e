#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "binaries/bytes.hpp"
#include "binaries/formats.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::binaries {
namespace {

constexpr std::uint64_t k_most_name_bytes = 256 << 20;
constexpr std::size_t k_most_imports = 1 << 17, k_most_needed = 1024, k_most_namespaces = 1 << 16;
/// So many exports make a C prefix a library's own.
constexpr int k_least_with_prefix = 10;

/// FNV-1a, which is the same on every host, as a recording needs.
std::uint64_t hash_of(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::uint64_t hash_of(std::string_view name, std::string_view version) {
  return hash_of(version, hash_of("@", hash_of(name)));
}

/// Marks a library that has versions; no symbol has an empty name.
const std::uint64_t k_has_versions = hash_of("");

/// "?name@inner@outer@@..." as "outer::inner::name". Templates and operators stay as they are.
std::string msvc_name(const std::string& symbol) {
  const auto end = symbol.find("@@");
  if (end == std::string::npos || symbol.find_first_of("?$", 1) < end) return symbol;
  auto parts = split(symbol.substr(1, end - 1), '@');
  std::ranges::reverse(parts);
  return join(parts, "::");
}

}  // namespace

bool Binary::defines(std::string_view name, std::string_view version) const {
  const auto has = [&](std::uint64_t hash) { return std::ranges::binary_search(exports, hash); };
  if (version.empty() || !has(k_has_versions)) return has(hash_of(name));
  return has(hash_of(name, version)) || has(hash_of(name, ""));
}

bool Binary::owns(std::string_view name_space) const {
  return std::binary_search(namespaces.begin(), namespaces.end(), name_space);
}

std::string namespace_of(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) {
    symbol.remove_prefix(std::min(symbol.find_first_not_of('_'), symbol.size()));
    const auto prefix = symbol.substr(0, symbol.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    return std::string(prefix.size() >= 4 && prefix.size() < symbol.size() ? prefix : "");
  }
  // Past the marks of a virtual table, type information, a guard, a thunk and a member's qualifiers.
  const auto nested = symbol.find_first_not_of("TVISGHWChvn_0123456789", 2);
  if (nested == symbol.npos || symbol[nested] != 'N' || (nested > 2 && symbol[2] != 'T' && symbol[2] != 'G'))
    return {};
  symbol.remove_prefix(std::min(symbol.find_first_not_of("rVKRO", nested + 1), symbol.size()));
  const auto digits = std::min(symbol.find_first_not_of("0123456789"), symbol.size());
  const auto length = parse_integer(symbol.substr(0, digits));
  const auto name = symbol.substr(digits, static_cast<std::size_t>(length.value_or(0)));
  return name.empty() || name.starts_with("__gnu_") || name == "__cxxabiv1" ? "" : std::string(name) + "::";
}

bool is_global_cxx(std::string_view symbol) {
  return symbol.starts_with("_Z") && symbol.find_first_of("123456789") == 2;
}

std::string demangled(const std::string& symbol) {
  if (symbol.starts_with('?')) return msvc_name(symbol);
#if __has_include(<cxxabi.h>)
  // Each substitution can double the text.
  if (symbol.starts_with("_Z") && symbol.size() <= 1024 && std::ranges::count(symbol, '_') <= 32) {
    const std::unique_ptr<char, void (*)(void*)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    if (text)
      return replace_all(text.get(),
                         "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                         "std::string");
  }
#endif
  return symbol;
}

void Symbols::spend(std::size_t bytes) {
  m_spent += bytes + 32;
  if (m_spent > k_most_name_bytes) throw OverLimit("its symbols are over the limit of 256 MiB");
}

void Symbols::need(std::string library) {
  if (m_binary.needed.size() == k_most_needed || library.size() > 4096)
    throw OverLimit("it needs more than 1,024 libraries, or one whose name is longer than any path");
  m_binary.needed.push_back(std::move(library));
}

void Symbols::import(std::string_view name, std::string_view library, std::string_view version) {
  if (m_binary.imports.size() == k_most_imports) throw OverLimit("it imports more than 131,072 symbols");
  // What is kept counts eightfold, which holds it to 32 MiB.
  spend(8 * (name.size() + library.size() + version.size()));
  m_binary.imports.push_back({std::string(name), std::string(library), std::string(version)});
}

void Symbols::define(std::string_view name) {
  if (name.empty()) return;
  m_binary.exports.push_back(hash_of(name));
  m_binary.is_module |= name.starts_with("PyInit_") || name.starts_with("PyModExport_");
}

void Symbols::claim_namespace(std::string_view name) {
  if (m_namespaces.size() == k_most_namespaces) return;
  if (auto name_space = namespace_of(name); !name_space.empty() && name_space.size() < 256)
    ++m_namespaces[std::move(name_space)];
}

void Symbols::define(std::string_view name, std::string_view version) {
  spend(version.size());
  if (m_binary.exports.size() < 2) m_binary.exports.push_back(k_has_versions);
  m_binary.exports.push_back(hash_of(name, version));
}

void Symbols::finish() {
  auto& exports = m_binary.exports;
  std::ranges::sort(exports);
  exports.erase(std::unique(exports.begin(), exports.end()), exports.end());
  for (const auto& [name, count] : m_namespaces) {
    if (name.ends_with("::") || count >= k_least_with_prefix) m_binary.namespaces.push_back(name);
  }
}

}  // namespace cumatrix::binaries
