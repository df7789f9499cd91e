#include "report/results/skips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/judge/attempt.hpp"
#include "report/groups.hpp"

namespace cumatrix::report {
namespace {

std::string skip_reason_of(const NeverRun& test) {
  const auto reason = trim(test.reason);
  return reason.empty() ? "(no reason given)" : first_line(reason);
}

/// A few reasons such as "needs sm_90" and "needs sm_100" stay apart. More are one, with a test's values in
/// it.
Groups<std::string> by_skip_reason(const std::vector<NeverRun>& tests) {
  constexpr std::size_t k_most_apart = 3;
  std::map<std::string, std::set<std::string>> alike;
  for (const auto& test : tests) {
    const auto reason = skip_reason_of(test);
    alike[judge::without_numbers(reason)].insert(reason);
  }
  Groups<std::string> groups;
  for (const auto& test : tests) {
    const auto reason = skip_reason_of(test);
    const auto& kin = alike.at(judge::without_numbers(reason));
    groups.add(kin.size() > k_most_apart ? *kin.begin() + " (or with other numbers)" : reason, test.name);
  }
  return groups;
}

}  // namespace

Table skipped_table(const std::vector<NeverRun>& tests) {
  constexpr std::size_t k_most_reasons = 20;
  const auto by_reason = by_skip_reason(tests);
  std::vector groups(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.second.size(); });
  Table table{
      .title = "Tests skipped in every cell that has them", .header = {"tests", "why"}, .most_tests = 1};
  if (groups.size() > k_most_reasons) {
    table.caption =
        fmt::format("{} tests have {} reasons. These are the {} commonest; --format json has all.",
                    tests.size(), groups.size(), k_most_reasons);
    groups.resize(k_most_reasons);
  }
  for (const auto& [reason, names] : groups)
    table.lines.push_back({.values = {std::to_string(names.size()), reason}, .tests = names});
  return table;
}

}  // namespace cumatrix::report
