#include "rules/toolkit.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix::rules {
namespace {

template <class Rule>
const Rule* first_that_applies(Facts& facts, const std::vector<Rule>& rules) {
  for (const auto& rule : rules) {
    if (facts.allows(rule.guard)) return &rule;
  }
  return nullptr;
}

std::vector<std::string> filled_words(Facts& facts, const std::vector<Template>& texts) {
  std::vector<std::string> words;
  for (const auto& text : texts) {
    if (const auto word = facts.fill(text); !trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

IndexRef archives_of(Facts& facts, const Rules& rules, const ToolkitRule* rule) {
  return IndexRef::of_toolkits(rule && !rule->url.empty() ? facts.fill(rule->url)
                                                          : rules.package_facts.toolkit.url);
}

}  // namespace

std::optional<ToolkitParts> toolkit_for(Facts& facts, const Rules& rules) {
  const auto version = facts.get(row_key::cuda_ver);
  if (facts.get(row_key::local_ctk) != "1" || !CudaVersion::parse(version)) return std::nullopt;
  const auto* rule = first_that_applies(facts, rules.toolkits);
  if (!rule) return std::nullopt;
  return ToolkitParts{archives_of(facts, rules, rule), version, filled_words(facts, rule->components),
                      rule->guard.location};
}

std::optional<Sanitizer> sanitizer_for(Facts& facts, const Rules& rules, const StepRule& step) {
  const auto* rule = first_that_applies(facts, step.sanitizers);
  if (!rule) return std::nullopt;
  Sanitizer sanitizer{.options = filled_words(facts, rule->options), .only = rule->only};
  auto version = facts.fill(rule->version);
  if (const auto own = toolkit_for(facts, rules); own && version.empty()) version = own->version;
  if (version.empty()) return sanitizer;
  if (!CudaVersion::parse(version))
    throw InputError(rule->version.location,
                     fmt::format("'{}' is not a toolkit's version, such as 13.0.2", version));
  const auto* source = first_that_applies(facts, rules.toolkits);
  if (!source && !rules.toolkits.empty()) source = &rules.toolkits.front();
  sanitizer.from = {archives_of(facts, rules, source),
                    version,
                    {rules.package_facts.toolkit.sanitizer},
                    rule->guard.location};
  return sanitizer;
}

}  // namespace cumatrix::rules
