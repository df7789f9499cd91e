#include "config/near_misses.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {
namespace {

std::vector<std::string> values_of_fact(const Project& project, const std::string& key) {
  if (key == "tier") return project.matrix.tiers;
  std::set<std::string> values;
  if (const auto* group = project.rules.find_group(key)) {
    for (const auto& rule : group->rules) values.insert(rule.source.to_string());
  }
  for (const auto& block : project.matrix.blocks) {
    values.insert(block.entry.row.get(key));
    if (!block.product) continue;
    for (const auto& axis : block.product->axes) {
      for (const auto& row : axis.values) values.insert(row.get(key));
    }
  }
  for (const auto& [name, choice] : project.rules.defaults) {
    for (const auto& alternative : choice) {
      if (name == key) values.insert(alternative.value.to_string());
    }
  }
  // A faulty value has an error of its own.
  std::erase_if(values, [&](const auto& value) { return value.empty() || rules::value_fault(key, value); });
  return {values.begin(), values.end()};
}

/// Whether one of the condition's patterns names the value, to take it or to leave it.
bool names_value(const rules::Condition& condition, const std::string& value) {
  return std::ranges::any_of(condition.patterns, [&](const rules::Template& pattern) {
    const auto text = pattern.to_string();
    return rules::fits(text, value) != text.starts_with("!=");
  });
}

}  // namespace

void check_near_misses(Reader& reader, const Project& project, const std::vector<SelectorWord>& words) {
  std::map<std::string, std::vector<std::string>> known;
  for (const auto& used : words) {
    const auto& key = used.condition.key;
    const auto& word = used.word.text;
    if (!known.contains(key)) known[key] = values_of_fact(project, key);
    auto missed = known[key];
    if (std::ranges::any_of(missed, [&](const auto& value) { return rules::fits(word, value); })) continue;
    std::erase_if(missed, [&](const auto& value) { return names_value(used.condition, value); });
    const auto never = fmt::format("{} is never '{}'", key, word);
    const auto longer = std::ranges::find_if(missed, [&](const std::string& value) {
      return value.starts_with(word + '.') || value.starts_with(word + '+') ||
             (key == row_key::gpu && value.starts_with(word + '-'));
    });
    const auto shorter =
        std::ranges::find_if(missed, [&](const auto& value) { return word.starts_with(value + '.'); });
    if (longer != missed.end()) {
      reader.fault(used.word, fmt::format("{}, but a row has {}", never, *longer),
                   fmt::format("write '{}*'", longer->substr(0, word.size() + 1)));
    } else if (shorter != missed.end()) {
      reader.fault(used.word, fmt::format("{}, but a row has {}", never, *shorter),
                   fmt::format("write '{}'", *shorter));
    } else if (const auto meant = likely_meant(word, missed);
               meant &&
               word.find_first_of("0123456789") == std::string::npos) {  // cu12 beside cu13 is no typo.
      reader.fault(used.word, never, fmt::format("did you mean {}?", *meant));
    }
  }
}

}  // namespace cumatrix::config
