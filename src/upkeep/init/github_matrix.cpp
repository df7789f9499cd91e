#include "upkeep/init/github_matrix.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>

namespace cumatrix::upkeep {
namespace {

/// GitHub allows 256 jobs, but counts them after the excludes.
constexpr std::size_t k_most_combinations = 20'000;

void flatten_value(const std::string& key, const config::Node& node, KeyValues& to) {
  for (const auto& entry : node.entries())
    flatten_value((key.empty() ? "" : key + ".") + to_lower(entry.key.text), entry.value, to);
  std::vector<std::string> items;
  for (const auto& item : node.items()) items.push_back(item.text);
  if (!node.is_map()) set_value(to, key, node.is_list() ? join(items, ",") : node.text);
}

std::string top_key(const std::string& key) {
  return key.substr(0, key.find('.'));
}

bool has_pair(const KeyValues& combination, const KeyValues::value_type& pair) {
  return std::ranges::count(combination, pair) > 0;
}

/// An item adds its other keys to each of the product's jobs whose own values it agrees with, over those that
/// an earlier item added. If there is no such job, it is one.
void include_item(const KeyValues& item, const std::set<std::string>& axes, std::size_t of_product,
                  std::vector<KeyValues>& all) {
  const auto is_of_axis = [&](const auto& pair) { return axes.contains(top_key(pair.first)); };
  bool added = false;
  for (std::size_t i = 0; i < of_product; ++i) {
    if (std::ranges::any_of(item, [&](const auto& p) { return is_of_axis(p) && !has_pair(all[i], p); }))
      continue;
    added = true;
    std::erase_if(all[i], [&](const auto& old) {
      return !is_of_axis(old) &&
             std::ranges::any_of(item, [&](const auto& p) { return top_key(p.first) == top_key(old.first); });
    });
    std::ranges::copy_if(item, std::back_inserter(all[i]), std::not_fn(is_of_axis));
  }
  if (!added) all.push_back(item);
}

std::optional<std::string> value_of_expression(const std::string& expression, const KeyValues& context) {
  for (const auto& piece : split(replace_all(replace_all(expression, "\n", " "), "||", "\n"), '\n')) {
    const std::string term(trim(piece));
    if (term.size() > 1 && term.front() == '\'' && term.find('\'', 1) == term.size() - 1)
      return term.substr(1, term.size() - 2);
    const auto name = to_lower(replace_all(replace_all(term, "['", "."), "']", ""));
    const auto* value = find_value(context, name);
    const bool is_absent_key =
        name.starts_with("matrix.") && name.find_first_of(" =!&(<>[") == std::string::npos;
    if (!value && !is_absent_key) return std::nullopt;
    if (value && !value->empty()) return *value;
  }
  return "";
}

}  // namespace

std::vector<KeyValues> github_combinations(const config::Document& workflow, const config::Node& matrix,
                                           Notes& notes) {
  const auto is_expression = [&](const config::Node& node, const std::string& effect) {
    const bool found = node.text.find("${{") != std::string::npos;
    if (found)
      notes.add(fmt::format("{}: cannot read {}, so {}", workflow.locate(node).to_string(), trim(node.text),
                            effect));
    return found;
  };
  if (is_expression(matrix, "this job is left out")) return {};
  std::vector<KeyValues> all{{}};
  std::set<std::string> axes;
  std::map<std::string, std::vector<KeyValues>> lists;
  for (const auto& [key, values] : matrix.entries()) {
    const auto name = to_lower(key.text);
    if (name == "include" || name == "exclude") {
      is_expression(values, fmt::format("this {} is ignored", name));
      for (const auto& item : values.items()) {
        for (const auto& entry : name == "exclude" ? item.entries() : std::span<const config::Entry>())
          is_expression(entry.value, "this exclude is ignored");
        if (!is_expression(item, fmt::format("this {} is ignored", name)))
          flatten_value("", item, lists[name].emplace_back());
      }
      continue;
    }
    if (is_expression(values, "this job is left out")) return {};
    axes.insert(name);
    const auto items = values.is_list() ? values.items() : std::span(&values, 1);
    if (all.size() * items.size() > k_most_combinations)
      throw InputError(workflow.locate(key),
                       fmt::format("this matrix has more than {} jobs", k_most_combinations));
    std::vector<KeyValues> longer;
    for (const auto& start : all) {
      for (const auto& item : items) flatten_value(name, item, longer.emplace_back(start));
    }
    all = std::move(longer);
  }
  if (axes.empty()) all.clear();
  for (const auto& exclude : lists["exclude"]) {
    std::erase_if(all, [&](const KeyValues& combination) {
      return std::ranges::all_of(exclude, [&](const auto& pair) { return has_pair(combination, pair); });
    });
  }
  const auto of_product = all.size();
  for (const auto& item : lists["include"]) include_item(item, axes, of_product, all);
  return all;
}

std::optional<std::string> fill_expressions(const std::string& text, const KeyValues& context) {
  std::string filled;
  for (std::size_t at = 0;;) {
    const auto open = text.find("${{", at), close = text.find("}}", open);
    if (close == std::string::npos) return filled + text.substr(at);
    const auto value = value_of_expression(text.substr(open + 3, close - open - 3), context);
    if (!value) return std::nullopt;
    filled += text.substr(at, open - at) + *value;
    at = close + 2;
  }
}

}  // namespace cumatrix::upkeep
