#include "report/results/skips.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "report/groups.hpp"

namespace cumatrix::report {

Table skipped_table(const std::vector<NeverRun>& tests) {
  constexpr std::size_t k_most_reasons = 20;
  Groups<std::string> by_reason;
  for (const auto& test : tests) {
    const auto reason = trim(test.reason);
    by_reason.add(reason.empty() ? "(no reason given)" : std::string(reason.substr(0, reason.find('\n'))),
                  test.name);
  }
  std::vector groups(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(groups, std::greater(), [](const auto& group) { return group.second.size(); });
  Table table{
      .title = "Tests skipped in every cell that has them", .header = {"tests", "why"}, .most_tests = 1};
  if (groups.size() > k_most_reasons) {
    table.caption = fmt::format("The {} commonest of {} reasons, for {} tests; --format json has all.",
                                k_most_reasons, groups.size(), tests.size());
    groups.resize(k_most_reasons);
  }
  for (const auto& [reason, names] : groups)
    table.lines.push_back({.values = {std::to_string(names.size()), reason}, .tests = names});
  return table;
}

}  // namespace cumatrix::report
