#include <fmt/format.h>

#include <algorithm>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/waivers.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/choices.hpp"

namespace cumatrix::config {
namespace {

struct ExemptionForm {
  std::string what;
  std::vector<std::string> keys;
  std::size_t needed = 2;  ///< How many of the keys, from the first.
  std::string subject_key = "check";
  std::vector<std::string> subjects;  ///< All that there are; empty if any will do.
  std::string subject_noun;
};

std::string read_subject(Reader& reader, const Node& node, const ExemptionForm& form) {
  std::string typed = to_lower(reader.text(node, "a name"));
  const auto& known = form.subjects;
  const auto found =
      std::find_if(known.begin(), known.end(), [&](const auto& name) { return rules::fits(typed, name); });
  if (found == known.end() && !known.empty()) {
    reader.fault(node, fmt::format("{} matches no {}", describe(node), form.subject_noun),
                 rules::remedy_among(typed, known));
  }
  return found != known.end() && to_lower(*found) == typed ? *found : typed;
}

/// One empty name, for all, if the rule lacks the key.
std::vector<std::string> read_names(Reader& reader, const Node& item, const Members& members,
                                    const std::string& key, bool is_sound, const auto& read) {
  if (!members.has(key)) return {""};
  std::vector<std::string> names;
  for (const Node& node : Reader::items(members[key])) names.push_back(read(node));
  if (names.empty() && is_sound) reader.fault(item, fmt::format("`{}` is empty", key), "name one");
  return names;
}

std::string read_package(Reader& reader, const Node& node) {
  const std::string typed(trim(reader.text(node, "a package")));
  if (!is_valid_name(replace_all(replace_all(typed, "*", "x"), "?", "x")))
    reader.fault(node, fmt::format("{} is not a package's name", describe(node)), "give the name alone");
  return normalize_name(typed);
}

/// A rule with several subjects or packages gives one exemption for each.
std::vector<rules::ExemptionRule> read_exemption_list(Scope& scope, const Node& node,
                                                      const ExemptionForm& form) {
  Reader& reader = scope.reader();
  std::vector<rules::ExemptionRule> result;
  for (const Node& item : Reader::items(node)) {
    const auto faults = reader.fault_count();
    const auto members = reader.members(item, form.what, form.keys, form.needed);
    const bool is_sound = reader.fault_count() == faults;
    rules::ExemptionRule rule{scope.guard(item, members, form.what), {.origin = reader.locate(item)}};
    rule.exemption.reason = trim(reader.text(members["reason"], "`reason`"));
    rule.exemption.until = read_until(reader, members["until"]);
    if (members.has("route")) {
      rule.exemption.route =
          reader.word(members["route"], "a route", {"driver", "embedded", "nvrtc", "python"});
    }
    const auto packages = read_names(reader, item, members, "package", is_sound,
                                     [&](const Node& name) { return read_package(reader, name); });
    for (const auto& subject :
         read_names(reader, item, members, form.subject_key, is_sound,
                    [&](const Node& name) { return read_subject(reader, name, form); })) {
      const auto* kind = checks::find_kind(subject);
      if (kind && kind->excuse == checks::Excuse::release && (members.has("when") || members.has("unless")))
        reader.fault(item, fmt::format("{} is of no cell, so no selector can match it", subject),
                     "narrow it with `package`");
      rule.exemption.subject = subject;
      for (const auto& package : packages) {
        rule.exemption.package = package;
        result.push_back(rule);
      }
    }
  }
  return result;
}

}  // namespace

Date read_until(Reader& reader, const Node& node) {
  const auto until = parse_date(trim(reader.text(node, "`until`")));
  if (!until && !node.text.empty()) {
    reader.fault(node, fmt::format("{} is not a date", describe(node)),
                 "write the year, month and day, as in 2027-01-31");
  }
  return until.value_or(Exemption::k_never);
}

void read_exemptions(Scope& scope, const Members& file) {
  rules::Rules& rules = scope.rules();
  std::vector<std::string> steps, suite_checks;
  for (const auto& step : rules.steps) steps.push_back(step.id);
  if (steps.empty()) steps.emplace_back(rules::Rules::k_default_step);
  for (const auto& check : catalogue()) suite_checks.emplace_back(check.id);

  rules.waivers = read_exemption_list(scope, file["waive"],
                                      {.what = "this waiver",
                                       .keys = {"reason", "until", "check", "package", "when", "unless"},
                                       .subjects = checks::excusable_kinds(false),
                                       .subject_noun = "check or kind of problem"});
  const auto acceptances = read_exemption_list(scope, file["accept"],
                                               {.what = "this acceptance",
                                                .keys = {"reason", "check", "package", "when", "unless"},
                                                .subjects = checks::excusable_kinds(true),
                                                .subject_noun = "finding that can be accepted"});
  rules.waivers.insert(rules.waivers.end(), acceptances.begin(), acceptances.end());
  rules.allowed_failures = read_exemption_list(scope, file["allow_failure"],
                                               {.what = "this allowed failure",
                                                .keys = {"reason", "until", "step", "when", "unless"},
                                                .subject_key = "step",
                                                .subjects = steps,
                                                .subject_noun = "step"});
  rules.expected_failures =
      read_exemption_list(scope, file["expect_failure"],
                          {.what = "this expected failure",
                           .keys = {"reason", "until", "check", "when", "unless", "route"},
                           .needed = 3,
                           .subjects = suite_checks,
                           .subject_noun = "check of the suite"});
}

}  // namespace cumatrix::config
