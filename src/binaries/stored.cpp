#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <type_traits>

#include "binaries/bytes.hpp"
#include "cumatrix/binaries/read.hpp"

// Summaries as text: hexadecimal numbers, each followed by a blank, and texts and lists after their lengths.
// JSON would take a warm plan longer to read than all the rest of its work.
namespace cumatrix::binaries {
namespace {

// One list of fields serves both directions.
void stored_fields(auto& f, Code& code) {
  f(code.kind, code.sm, code.reach, code.isa, code.zstd);
}
void stored_fields(auto& f, Containers& containers) {
  f(containers.entries, containers.count);
}
void stored_fields(auto& f, Import& symbol) {
  f(symbol.name, symbol.library, symbol.version);
}
void stored_fields(auto& f, Binary& b) {
  f(b.format, b.fault, b.over_limit, b.arch, b.is_module, b.glibc_minor, b.needed, b.imports, b.exports,
    b.namespaces, b.code, b.other_code, b.empty_code);
}

struct StoredWriter {
  std::string text;

  void operator()(const auto&... fields) { (put(fields), ...); }
  void put(const std::string& value) {
    put(value.size());
    text.append(value).push_back(' ');
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const auto& item : items) put(item);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      fmt::format_to(std::back_inserter(text), "{:x} ", static_cast<std::uint64_t>(value));
    } else {
      stored_fields(*this, const_cast<T&>(value));
    }
  }
};

struct StoredReader {
  std::string_view text;

  void operator()(auto&... fields) { (take(fields), ...); }
  std::uint64_t number() {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    if (error != std::errc()) throw Malformed("a stored summary is damaged");
    skip(static_cast<std::size_t>(end - text.data()));
    return value;
  }
  void skip(std::size_t count) { text.remove_prefix(count + slice(text, count, 1).size()); }
  void take(std::string& value) {
    const auto length = number();
    value = slice(text, 0, length);
    skip(length);
  }
  template <class T>
  void take(std::vector<T>& items) {
    for (auto count = number(); count > 0; --count) take(items.emplace_back());
  }
  template <class T>
  void take(T& value) {
    if constexpr (std::is_same_v<T, int> || std::is_enum_v<T>) {
      value = static_cast<T>(number() & 0xffffff);
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(number());
    } else {
      stored_fields(*this, value);
    }
  }
};

}  // namespace

std::string Binary::to_string() const {
  StoredWriter out;
  out(*this);
  return std::move(out.text);
}

Binary Binary::parse(std::string_view text) {
  Binary binary;
  StoredReader{text}(binary);
  return binary;
}

std::string Contents::to_string() const {
  StoredWriter out;
  out(directory->to_string());
  for (const auto& [path, binary] : binaries) out(path, *binary);
  return std::move(out.text);
}

Contents Contents::parse(std::string_view text) {
  StoredReader in{text};
  std::string piece;
  in(piece);
  Contents contents{std::make_shared<const Directory>(Directory::parse(piece))};
  while (!in.text.empty()) {
    Binary binary;
    in(piece, binary);
    contents.binaries[piece] = std::make_shared<const Binary>(std::move(binary));
  }
  return contents;
}

}  // namespace cumatrix::binaries
