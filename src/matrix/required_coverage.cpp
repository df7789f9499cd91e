#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/row.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/matrix/lint.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::matrix {
namespace {

using Values = std::vector<std::string>;

/// The values of the rule's keys, in the cells that match `has` and in all of them.
struct Survey {
  std::set<Values> matching;
  std::vector<std::set<std::string>> seen;
};

/// Its hardware is impossible, and a waiver keeps that quiet.
bool never_runs(const Cell& cell, const HardwareFacts& facts) {
  return std::ranges::any_of(checks::check_hardware(cell.declared, facts).problems,
                             [&](const Finding& problem) {
                               return checks::waiver_for(cell.waivers, problem, Date::min()) &&
                                      !checks::runs_in_spite_of(cell, problem, Date::min());
                             });
}

/// A fact of a combination of `each`: one of its keys, or what follows from one. Nothing for any other.
std::optional<std::string> fact_of_combination(const config::Project& project, const KeyValues& named,
                                               const std::string& key) {
  if (const auto* value = find_value(named, key)) return *value;
  if (const auto* name = find_value(named, "platform"); name && (key == "os" || key == row_key::arch)) {
    const auto platform = Platform::parse(*name).value_or(Platform{});
    return key == "os" ? to_string(platform.os) : to_string(platform.arch);
  }
  const auto derived = rules::derived_facts().find(key);
  const auto* os = find_value(named, "os");
  const bool follows = derived != rules::derived_facts().end() && find_value(named, derived->second) &&
                       (key != "platform" || os);
  if (!follows && !key.starts_with(rules::Versions::k_prefix)) return std::nullopt;
  return rules::Facts(project.rules, project.versions,
                      MatrixEntry{.os = parse_os(os ? *os : "").value_or(Os::other), .row = {named}})
      .get(key);
}

Survey survey_for(const config::Project& project, const rules::CoverageRule& rule,
                  const std::vector<Cell>& cells) {
  Survey survey{.seen = std::vector<std::set<std::string>>(rule.each.size())};
  for (const auto& cell : cells) {
    rules::Facts facts(project.rules, project.versions, cell);
    Values values;
    for (std::size_t i = 0; i < rule.each.size(); ++i)
      survey.seen[i].insert(values.emplace_back(facts.get(rule.each[i].key)));
    if (facts.matches(rule.has) && !never_runs(cell, project.rules.hardware))
      survey.matching.insert(std::move(values));
  }
  return survey;
}

std::vector<Values> required_by(const rules::CoverageRule& rule, const Survey& survey) {
  std::vector<Values> required{{}};
  for (std::size_t i = 0; i < rule.each.size(); ++i) {
    auto patterns = rule.each[i].values;
    if (patterns.empty())
      std::copy_if(survey.seen[i].begin(), survey.seen[i].end(), std::back_inserter(patterns),
                   [](const std::string& value) { return !value.empty(); });
    if (required.size() * patterns.size() > config::k_max_cells) {
      throw InputError(rule.location, "this requires more combinations than a matrix may have cells");
    }
    std::vector<Values> longer;
    for (const auto& start : required) {
      for (const auto& pattern : patterns) longer.emplace_back(start).push_back(pattern);
    }
    required = std::move(longer);
  }
  return required;
}

}  // namespace

std::vector<Diagnostic> unmet_coverage(const config::Project& project, const std::vector<Cell>& cells) {
  constexpr std::size_t k_shown = 12;
  std::vector<Diagnostic> faults;
  for (const auto& rule : project.rules.coverage) {
    const auto survey = survey_for(project, rule, cells);
    std::vector<std::string> gaps;
    for (const auto& patterns : required_by(rule, survey)) {
      KeyValues named;
      for (std::size_t i = 0; i < patterns.size(); ++i) named.emplace_back(rule.each[i].key, patterns[i]);
      const auto excepts = [&](const rules::Selector& except) {
        return except.matches([&](const std::string& key) {
          if (const auto fact = fact_of_combination(project, named, key)) return *fact;
          throw InputError(except.location,
                           fmt::format("`except` asks about {}, which does not follow from `each`", key),
                           "add it to `each`, or move the condition to `has`");
        });
      };
      const auto meets = [&](const Values& values) {
        return std::equal(patterns.begin(), patterns.end(), values.begin(), rules::fits);
      };
      if (survey.matching.contains(patterns) ||
          std::any_of(rule.except.begin(), rule.except.end(), excepts) ||
          std::any_of(survey.matching.begin(), survey.matching.end(), meets)) {
        continue;
      }
      std::vector<std::string> words;
      for (const auto& [key, value] : named) words.push_back(key + " " + value);
      gaps.push_back(words.empty() ? "anywhere" : "with " + list_in_words(words));
    }
    if (gaps.empty()) continue;
    if (const auto all = gaps.size(); all > k_shown) {
      gaps.resize(k_shown);
      gaps.push_back(fmt::format("and {} more", all - k_shown));
    }
    faults.push_back(
        {rule.location,
         fmt::format("required coverage is missing{}\n  {}\n    {}",
                     rule.name.empty() ? "" : ": " + rule.name,
                     rule.has.conditions.empty() ? "no cell runs" : "no cell has " + rule.has.to_string(),
                     join(gaps, "\n    ")),
         "add such rows; if a pin has just moved, move its rows with it, as 'cumatrix bump' does"});
  }
  return faults;
}

}  // namespace cumatrix::matrix
