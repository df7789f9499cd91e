#include "config/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/choices.hpp"

namespace cumatrix::config {
namespace {

/// In `{ GPU:l4 }` YAML sees one key with no value.
std::string spacing_remedy(const std::string& key) {
  const auto at = key.find_first_of(":= ");
  if (at == std::string::npos || at == 0) return {};
  return fmt::format("did you mean `{}: {}`?", key.substr(0, at), trim(key.substr(at + 1)));
}

}  // namespace

std::string describe(const Node& node) {
  if (node.is_scalar()) return fmt::format("'{}'", node.text);
  return node.is_list() ? "a list" : node.is_map() ? "a map" : "empty";
}

std::string tidy_path(std::string_view text) {
  std::string path = Path(replace_all(trim(text), "\\", "/")).lexically_normal().generic_string();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

const Node& Members::operator[](std::string_view key) const {
  static const Node k_absent;
  const auto found = m_nodes.find(key);
  return found == m_nodes.end() ? k_absent : *found->second;
}

void Reader::note(Diagnostic diagnostic) {
  if (diagnostic.severity == Severity::error) ++m_faults;
  // A fault in an anchor comes again with each alias.
  const bool repeated =
      std::find(m_diagnostics.begin(), m_diagnostics.end(), diagnostic) != m_diagnostics.end();
  if (repeated || (diagnostic.severity == Severity::warning && m_diagnostics.size() >= k_max_faults / 2))
    return;
  if (m_diagnostics.size() >= k_max_faults) {
    throw InputError({m_document.file}, "there are more faults than these", "fix these first");
  }
  m_diagnostics.push_back(std::move(diagnostic));
}

void Reader::fault(const Node& node, std::string message, std::string remedy) {
  note({locate(node), std::move(message), std::move(remedy)});
}

void Reader::warn(const Node& node, std::string message, std::string remedy) {
  note({locate(node), std::move(message), std::move(remedy), Severity::warning});
}

void Reader::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    for (const auto& diagnostic : error.diagnostics()) note(diagnostic);
  }
}

std::string Reader::text(const Node& node, std::string_view what) {
  if (node.is_list() || node.is_map()) {
    fault(node, fmt::format("{} must be text, not {}", what, describe(node)),
          fmt::format("if the text starts with {}, put it in quotes", node.is_list() ? '[' : '{'));
  }
  return node.text;
}

std::span<const Entry> Reader::entries(const Node& node, std::string_view what, bool case_matters) {
  if (!node.is_map() && !node.is_null()) {
    fault(node, fmt::format("{} must be a map, not {}", what, describe(node)),
          "write `key: value`, with the space");
  }
  std::map<std::string, const Node*> seen;
  for (const Entry& entry : case_matters ? std::span<const Entry>() : node.entries()) {
    if (const auto [first, added] = seen.emplace(to_lower(entry.key.text), &entry.key); !added) {
      fault(entry.key,
            fmt::format("the key '{}' repeats '{}' of line {}", entry.key.text, first->second->text,
                        first->second->line),
            "keep one of them");
    }
  }
  return node.entries();
}

std::span<const Node> Reader::items(const Node& node) {
  return node.is_list() || node.is_null() ? node.items() : std::span(&node, 1);
}

std::vector<std::string> Reader::texts(const Node& node, std::string_view what) {
  std::vector<std::string> values;
  for (const Node& item : items(node)) values.push_back(text(item, what));
  return values;
}

bool Reader::flag(const Node& node, std::string_view what) {
  bool value = false;
  if (const auto typed = text(node, what); node.is_scalar()) {
    attempt([&] { value = rules::parse_flag(typed, locate(node)); });
  }
  return value;
}

long long Reader::integer(const Node& node, std::string_view what, long long least, long long most) {
  const auto value = parse_integer(trim(node.text));
  if (value && *value >= least && *value <= most) return *value;
  fault(node, fmt::format("{} must be a number from {} to {}, not {}", what, least, most, describe(node)));
  return least;
}

std::string Reader::word(const Node& node, std::string_view what, const std::vector<std::string>& words) {
  if (std::find(words.begin(), words.end(), node.text) != words.end()) return node.text;
  for (const auto& word : words) {
    if (rules::same_word(word, node.text)) return word;
  }
  fault(node, fmt::format("{} is not {}", describe(node), what), rules::remedy_among(node.text, words));
  return {};
}

std::map<std::string, double> Reader::costs(const Node& node) {
  std::map<std::string, double> prices;
  for (const auto& [gpu, value] : entries(node, "`costs`")) {
    // Not strtod, whose decimal point follows the locale.
    auto pieces = split(value.text, '.');
    if (pieces.size() == 1) pieces.emplace_back("0");
    const auto digits = pieces.size() == 2 ? parse_integer(pieces[0] + pieces[1]).value_or(0) : 0;
    if (digits <= 0) {
      fault(value, fmt::format("a cost must be a number above 0, not {}", describe(value)));
      continue;
    }
    double scale = 1;
    for (std::size_t i = 0; i < pieces[1].size(); ++i) scale *= 10;
    prices[to_lower(gpu.text)] = static_cast<double>(digits) / scale;
  }
  return prices;
}

Members Reader::members(const Node& node, std::string_view what, const std::vector<std::string>& keys,
                        std::size_t required) {
  Members result;
  std::set<std::string> misspelt;
  for (const Entry& entry : entries(node, what, true)) {
    const std::string& typed = entry.key.text;
    const auto key =
        std::find_if(keys.begin(), keys.end(), [&](const auto& k) { return rules::same_word(k, typed); });
    if (key == keys.end()) {
      const auto spacing = spacing_remedy(typed);
      fault(entry.key, fmt::format("'{}' is not a key of {}", typed, what),
            spacing.empty() ? rules::remedy_among(typed, keys) : spacing);
      misspelt.insert(likely_meant(typed, keys).value_or(""));
    } else if (!result.m_nodes.emplace(*key, &entry.value).second) {
      fault(entry.key, fmt::format("the key '{}' is repeated", *key), "keep one of them");
    }
  }
  for (std::size_t i = 0; i < required && (node.is_map() || node.is_null()); ++i) {
    const Node& value = result[keys[i]];
    const bool empty = value.is_null() || (value.is_scalar() && trim(value.text).empty());
    if (empty && !misspelt.contains(keys[i])) {
      fault(node, fmt::format("{} has no `{}`", what, keys[i]), fmt::format("add `{}`", keys[i]));
    }
  }
  return result;
}

bool Reader::check_name(const Node& key, std::string_view what, std::string_view also) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const std::string& name = key.text;
  if (!name.empty() && is_letter(name.front()) && std::all_of(name.begin(), name.end(), [&](char c) {
        return is_letter(c) || (c >= '0' && c <= '9') || also.find(c) != std::string_view::npos;
      })) {
    return true;
  }
  const auto spacing = spacing_remedy(name);
  fault(key, fmt::format("{} cannot be the name of {}", describe(key), what),
        spacing.empty() ? "use letters, digits and _, and start with a letter" : spacing);
  return false;
}

}  // namespace cumatrix::config
