#include <fmt/format.h>

#include <algorithm>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/catalogue.hpp"
#include "cumatrix/model/problem_kinds.hpp"
#include "rules/choices.hpp"

namespace cumatrix::config {
namespace {

struct ExemptionForm {
  std::string what;
  std::vector<std::string> keys;  ///< `reason`, `until`, the key of its subject, then the rest.
  bool needs_subject = false;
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

/// A rule with several subjects gives one exemption for each.
std::vector<rules::ExemptionRule> read_exemption_list(Scope& scope, const Node& node,
                                                      const ExemptionForm& form) {
  Reader& reader = scope.reader();
  std::vector<rules::ExemptionRule> result;
  for (const Node& item : Reader::items(node)) {
    const auto faults = reader.fault_count();
    const auto members = reader.members(item, form.what, form.keys, form.needs_subject ? 3 : 2);
    const auto subjects = Reader::items(members[form.keys[2]]);
    if (members.has(form.keys[2]) && subjects.empty() && reader.fault_count() == faults) {
      reader.fault(item, fmt::format("`{}` is empty", form.keys[2]), "name one");
    }
    rules::ExemptionRule rule{scope.guard(item, members, form.what), {.origin = reader.locate(item)}};
    rule.exemption.reason = trim(reader.text(members["reason"], "`reason`"));
    if (const auto until = parse_date(trim(reader.text(members["until"], "`until`")))) {
      rule.exemption.until = *until;
    } else if (!members["until"].text.empty()) {
      reader.fault(members["until"], fmt::format("{} is not a date", describe(members["until"])),
                   "write the year, month and day, as in 2027-01-31");
    }
    if (members.has("route")) {
      rule.exemption.route =
          reader.word(members["route"], "a route", {"driver", "embedded", "nvrtc", "python"});
    }
    if (subjects.empty()) result.push_back(rule);
    for (const Node& subject : subjects) {
      rule.exemption.subject = read_subject(reader, subject, form);
      result.push_back(rule);
    }
  }
  return result;
}

}  // namespace

void read_exemptions(Scope& scope, const Members& file) {
  rules::Rules& rules = scope.rules();
  std::vector<std::string> steps, checks;
  for (const auto& step : rules.steps) steps.push_back(step.id);
  if (steps.empty()) steps.emplace_back(rules::Rules::k_default_step);
  for (const auto& check : catalogue()) checks.emplace_back(check.id);

  std::vector<std::string> kinds(k_check_kinds.begin(), k_check_kinds.end());
  kinds.insert(kinds.end(), k_other_problem_kinds.begin(), k_other_problem_kinds.end());
  kinds.insert(kinds.end(), k_warning_kinds.begin(), k_warning_kinds.end());

  rules.waivers = read_exemption_list(scope, file["waive"],
                                      {.what = "this waiver",
                                       .keys = {"reason", "until", "check", "when", "unless"},
                                       .subjects = kinds,
                                       .subject_noun = "check or kind of problem"});
  rules.allowed_failures = read_exemption_list(scope, file["allow_failure"],
                                               {.what = "this allowed failure",
                                                .keys = {"reason", "until", "step", "when", "unless"},
                                                .subjects = steps,
                                                .subject_noun = "step"});
  rules.expected_failures =
      read_exemption_list(scope, file["expect_failure"],
                          {.what = "this expected failure",
                           .keys = {"reason", "until", "check", "when", "unless", "route"},
                           .needs_subject = true,
                           .subjects = checks,
                           .subject_noun = "check of the suite"});
}

}  // namespace cumatrix::config
