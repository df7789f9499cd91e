#include "cumatrix/config/located_values.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <regex>

#include "cumatrix/base/text.hpp"

namespace cumatrix::config {
namespace {

/// toml++ counts columns in characters, from 1, after any byte order mark.
std::size_t toml_offset(const std::string& bytes, toml::source_position position) {
  std::size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  for (auto line = position.line; line > 1; --line) at = bytes.find('\n', at) + 1;
  for (auto column = position.column; column > 1 && at < bytes.size(); --column) {
    ++at;
    while (at < bytes.size() && (bytes[at] & 0xC0) == 0x80) ++at;
  }
  return at;
}

LocatedValue toml_value(const std::string& bytes, const toml::node& node) {
  const auto begin = toml_offset(bytes, node.source().begin);
  LocatedValue value{.line = static_cast<int>(node.source().begin.line)};
  if (const auto* text = node.as_string()) {
    value.text = text->get();
    if (bytes.compare(begin + 1, value.text.size(), value.text) == 0)
      value.span = Span{begin + 1, value.text.size()};
  } else {
    // As written, so that 3.10 stays 3.10.
    value.text = bytes.substr(begin, bytes.find_first_of(" \t\r\n,]}#", begin) - begin);
    value.span = Span{begin, value.text.size()};
  }
  return value;
}

/// A list passes the rest of the key to its items: to one, if the next part is a number, else to each.
void collect_yaml(const Document& document, const Node& node, std::span<const std::string> key,
                  std::vector<LocatedValue>& found) {
  if (node.is_scalar() && key.empty()) found.push_back({node.text, node.line, document.span_of(node)});
  if (const Node* child = node.is_map() && !key.empty() ? node.find(key.front()) : nullptr) {
    collect_yaml(document, *child, key.subspan(1), found);
  }
  const auto position = key.empty() ? std::nullopt : parse_integer(key.front());
  for (long long i = 0; i < std::ssize(node.items()); ++i) {
    if (!position || *position == i)
      collect_yaml(document, node.items()[i], key.subspan(position ? 1 : 0), found);
  }
}

toml::table toml_root(const SourceFile& file) {
  try {
    return toml::parse(file.bytes);
  } catch (const toml::parse_error& error) {
    throw InputError({file.name, static_cast<int>(error.source().begin.line)},
                     std::string(error.description()));
  }
}

}  // namespace

std::vector<LocatedValue> toml_values(const SourceFile& file, const std::string& key) {
  const auto root = toml_root(file);
  const auto* node = root.at_path(key).node();
  std::vector<LocatedValue> found;
  if (node && node->is_value()) found.push_back(toml_value(file.bytes, *node));
  if (!node || !node->is_array()) return found;
  for (const auto& item : *node->as_array()) {
    if (item.is_value()) found.push_back(toml_value(file.bytes, item));
  }
  return found;
}

std::vector<std::string> toml_keys(const SourceFile& file, const std::string& key) {
  const auto root = toml_root(file);
  std::vector<std::string> keys;
  if (const auto* table = root.at_path(key).as_table()) {
    for (const auto& entry : *table) keys.emplace_back(entry.first.str());
  }
  return keys;
}

std::vector<LocatedValue> yaml_values(const SourceFile& file, const std::string& key) {
  const auto document = parse_yaml(file.name, file.bytes, Owner::another_tool);
  std::vector<LocatedValue> found;
  collect_yaml(document, document.root, split(key, '.'), found);
  return found;
}

std::vector<LocatedValue> pattern_values(const SourceFile& file, const std::string& pattern,
                                         const Location& origin) {
  // std::regex recurses once a character.
  constexpr std::size_t k_longest_line = 2000;
  std::vector<LocatedValue> found;
  try {
    const std::regex expression(pattern);
    if (expression.mark_count() != 1) {
      throw InputError(origin,
                       fmt::format("the pattern has {}, and needs one, around the value",
                                   count_of(expression.mark_count(), "group")),
                       "write any other group as (?:...)");
    }
    std::size_t start = 0;
    int number = 0;
    for (const auto& whole : split(file.bytes, '\n')) {
      const auto line = whole.substr(0, std::min(whole.find('\r'), k_longest_line));
      ++number;
      for (std::sregex_iterator match(line.begin(), line.end(), expression), end; match != end; ++match) {
        if (!(*match)[1].matched) continue;
        found.push_back(
            {match->str(1), number, Span{start + match->position(1), std::size_t(match->length(1))}});
      }
      start += whole.size() + 1;
    }
  } catch (const std::regex_error&) {
    throw InputError(origin, fmt::format("'{}' is not a regular expression", pattern));
  }
  return found;
}

}  // namespace cumatrix::config
