#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/checks/kinds.hpp"
#include "cumatrix/checks/waivers.hpp"

namespace cumatrix::checks {

Finding expiry_of(const Exemption& waiver) {
  return finding(Kind::expired_waiver,
                 fmt::format("the waiver ended on {}: {}", format_date(waiver.until), waiver.reason),
                 "mend the cell, or give the waiver a new date", {}, waiver.origin);
}

void end_waivers(Cell& cell, Date today) {
  if (!cell.verdict) return;
  auto& verdict = *cell.verdict;
  Findings ended;
  const auto hold = [&](const Finding& problem) {
    const auto* waiver = waiver_for(cell.waivers, problem, Date::min());
    if (waiver && !waiver_for(cell.waivers, problem, today)) ended.add(expiry_of(*waiver));
  };
  if (verdict.waived) std::ranges::for_each(verdict.problems, hold);
  // A problem that the cell runs in spite of is a warning that stands on its waiver's line.
  for (const auto& warning : verdict.warnings) {
    if (std::ranges::find(cell.waivers, warning.origin, &Exemption::origin) != cell.waivers.end())
      hold(warning);
  }
  if (ended.problems.empty()) return;
  verdict.status = Status::blocked;
  verdict.waived = false;
  verdict.problems.insert(verdict.problems.end(), ended.problems.begin(), ended.problems.end());
}

}  // namespace cumatrix::checks
