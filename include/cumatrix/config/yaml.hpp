#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::config {

struct Entry;

/// A YAML value and where it stands. Scalars are text; merge keys are applied; copies are cheap.
struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };
  struct Children;

  Kind kind = Kind::null;
  bool aliased = false;      ///< Written as `*name`: `line` is the alias's and `offset` the anchor's.
  int line = 0;              ///< From 1.
  std::uint32_t offset = 0;  ///< Of its first byte in a UTF-8 file, counting a quote, tag or anchor.
  std::string text;
  std::shared_ptr<const Children> children;

  bool is_null() const { return kind == Kind::null; }
  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }

  /// Empty unless it is a list.
  std::span<const Node> items() const;
  /// In file order; empty unless it is a map.
  std::span<const Entry> entries() const;
  /// The value of `key`, or else of that key in another letter case; null if there is none.
  const Node* find(std::string_view key) const;
};

struct Entry {
  Node key;
  Node value;
};

struct Span {
  std::size_t offset = 0;
  std::size_t size = 0;
  auto operator<=>(const Span&) const = default;
};

struct Document {
  std::string file;
  std::string bytes;  ///< As read.
  Node root;
  /// Likely typos, in file order. They are valid YAML, so they only explain a fault that is found on their
  /// line; but one whose severity is `warning` is worth saying by itself.
  std::vector<Diagnostic> hints;

  Location locate(const Node& node) const { return {file, node.line}; }
  /// The bytes that spell a scalar's text, inside any quotes. Nothing if no bytes spell it as it
  /// is: it has escapes or several lines, or the file is not UTF-8.
  std::optional<Span> span_of(const Node& scalar) const;
};

/// In our files a tag or a second document can only be a typo. Another tool's file may have both: its tags
/// are ignored, and several documents become a list.
enum class Owner { us, another_tool };

/// Throws InputError for bad syntax, a repeated key, a cycle or a passed limit.
Document parse_yaml(std::string file, std::string bytes, Owner owner = Owner::us);

}  // namespace cumatrix::config
