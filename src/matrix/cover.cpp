#include "cumatrix/matrix/cover.hpp"

#include <algorithm>

#include "matrix/cover_search.hpp"

namespace cumatrix::matrix {
namespace {

/// How many of the rows hold each combination.
std::vector<int> holders_among(const Combinations& combinations, const std::vector<Picks>& rows) {
  std::vector<int> holders(combinations.size());
  for (const auto& row : rows) {
    for (const int number : combinations.numbers_in(row)) {
      if (number >= 0) ++holders[number];
    }
  }
  return holders;
}

}  // namespace

std::vector<Picks> cover(const CoverModel& model) {
  const Combinations combinations(model);
  const AllowedRows allowed(model);
  const auto holders = holders_among(combinations, model.given);
  std::vector<bool> needed(holders.size());
  for (int number = 0; number < combinations.size(); ++number) {
    needed[number] = holders[number] == 0 && allowed.can_hold(combinations.at(number));
  }
  return CoverSearch(model, combinations, needed).run({});
}

std::vector<Picks> shrink(const CoverModel& model, const std::vector<Picks>& rows) {
  const Combinations combinations(model);
  const auto holders = holders_among(combinations, rows);
  CoverModel narrowed = model;
  std::vector<bool> needed(holders.size());
  for (int number = 0; number < combinations.size(); ++number) {
    needed[number] = holders[number] > 0;
    if (!needed[number]) narrowed.forbidden.push_back(combinations.at(number));
  }
  return CoverSearch(narrowed, combinations, needed).run(rows);
}

Coverage coverage_of(const CoverModel& model) {
  const Combinations combinations(model);
  const AllowedRows allowed(model);
  auto holders = holders_among(combinations, model.given);
  Coverage coverage;
  for (int number = 0; number < combinations.size(); ++number) {
    if (holders[number] == 0 && !allowed.can_hold(combinations.at(number))) continue;
    ++coverage.allowed;
    if (holders[number] == 0) coverage.missing.push_back(combinations.at(number));
  }
  for (auto position = model.given.size(); position-- > 0;) {
    const auto numbers = combinations.numbers_in(model.given[position]);
    if (std::any_of(numbers.begin(), numbers.end(),
                    [&](int number) { return number >= 0 && holders[number] == 1; }))
      continue;
    for (const int number : numbers) {
      if (number >= 0) --holders[number];
    }
    coverage.spare_rows.insert(coverage.spare_rows.begin(), position);
  }
  return coverage;
}

}  // namespace cumatrix::matrix
