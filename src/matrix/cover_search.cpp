#include "matrix/cover_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cumatrix::matrix {
namespace {

/// Effort counts the tallies looked at; all of it takes about a second.
constexpr long long k_total_effort = 500'000'000;
/// For one attempt, for each needed combination and axis.
constexpr long long k_patience = 2'000;
/// A value that has just changed stays for this many moves.
constexpr long long k_tabu_moves = 2;
/// One move in so many bends a whole row, which gets past what the excludes wall off.
constexpr std::size_t k_moves_per_jump = 5'000;
constexpr double k_any_cost = std::numeric_limits<double>::infinity();

}  // namespace

CoverSearch::CoverSearch(const CoverModel& model, const Combinations& combinations,
                         const std::vector<bool>& needed)
    : m_model(model),
      m_combinations(combinations),
      m_allowed(model),
      m_random(1),
      m_holders(needed.size(), 2),
      m_lost_place(needed.size()) {
  std::vector<std::size_t> needed_by_set(combinations.sets().size());
  for (int number = 0; number < combinations.size(); ++number) {
    if (!needed[number]) continue;
    m_holders[number] = 1;
    release(number);
    // A row holds one combination of each set.
    m_fewest_possible = std::max(m_fewest_possible, ++needed_by_set[combinations.set_of(number)]);
  }
  m_patience = k_patience * static_cast<long long>(m_lost.size() * model.sizes.size());
}

void CoverSearch::hold(int number) {
  if (m_holders[number]++ > 0) return;
  m_lost_place[m_lost.back()] = m_lost_place[number];
  m_lost[m_lost_place[number]] = m_lost.back();
  m_lost.pop_back();
}

void CoverSearch::release(int number) {
  if (--m_holders[number] > 0) return;
  m_lost_place[number] = static_cast<int>(m_lost.size());
  m_lost.push_back(number);
}

void CoverSearch::add_row(const Picks& picks) {
  m_rows.push_back(
      {picks, m_combinations.numbers_in(picks), std::vector<long long>(picks.size(), -k_tabu_moves)});
  for (const int number : m_rows.back().numbers) hold(number);
}

void CoverSearch::remove_row(std::size_t position) {
  for (const int number : m_rows[position].numbers) release(number);
  std::swap(m_rows[position], m_rows.back());
  m_rows.pop_back();
}

void CoverSearch::set(WorkingRow& row, int axis, int value) {
  const int step = value - row.picks[axis];
  if (step == 0) return;
  for (const auto& part : m_combinations.parts_of(axis)) {
    release(row.numbers[part.set]);
    hold(row.numbers[part.set] += step * part.stride);
  }
  row.picks[axis] = value;
  row.changed_at[axis] = m_moves;
  m_effort += 4 * std::ssize(m_combinations.parts_of(axis));
}

std::vector<Picks> CoverSearch::snapshot() const {
  std::vector<Picks> rows;
  for (const auto& row : m_rows) rows.push_back(row.picks);
  return rows;
}

void CoverSearch::restore(const std::vector<Picks>& rows) {
  while (!m_rows.empty()) remove_row(m_rows.size() - 1);
  for (const auto& picks : rows) add_row(picks);
  m_effort += std::ssize(rows) * std::ssize(m_combinations.sets()) * 4;
}

int CoverSearch::gain_of(const WorkingRow& row, int axis, int value) const {
  const int step = value - row.picks[axis];
  int gain = 0;
  for (const auto& part : m_combinations.parts_of(axis)) {
    const int number = row.numbers[part.set];
    gain += int(m_holders[number + step * part.stride] == 0) - int(m_holders[number] == 1);
  }
  return gain;
}

Picks CoverSearch::bent_to(const Picks& picks, const CoverModel::Combination& combination) const {
  Picks bent(picks.size(), k_no_pick);
  for (const auto& [axis, value] : combination) bent[axis] = value;
  m_allowed.complete(bent, picks);
  for (std::size_t axis = 0; axis < bent.size(); ++axis) {
    if (bent[axis] == k_no_pick) bent[axis] = picks[axis];
  }
  return bent;
}

double CoverSearch::cost_of(const Picks& picks) const {
  double cost = 1;
  for (std::size_t axis = 0; axis < m_model.costs.size(); ++axis) cost *= m_model.costs[axis][picks[axis]];
  // Whole thousandths add up exactly, in any order and on any processor.
  return std::round(cost * 1000);
}

double CoverSearch::total_cost() const {
  double total = 0;
  for (const auto& row : m_rows) total += cost_of(row.picks);
  return total;
}

/// A random row that holds a lost combination, with each other axis then set to its best value.
void CoverSearch::add_greedy_row() {
  const auto seed = m_combinations.at(m_lost[below(m_lost.size())]);
  Picks picks;
  for (const int size : m_model.sizes) picks.push_back(static_cast<int>(below(size)));
  add_row(bent_to(picks, seed));
  auto& row = m_rows.back();
  for (int axis = 0; axis < std::ssize(picks); ++axis) {
    int best = row.picks[axis], best_gain = 0;
    for (int value = 0; value < m_model.sizes[axis]; ++value) {
      if (const int gain = gain_of(row, axis, value);
          gain > best_gain && m_allowed.permits(row.picks, axis, value)) {
        best = value;
        best_gain = gain;
      }
    }
    set(row, axis, best);
  }
}

std::size_t CoverSearch::weakest_row() const {
  std::vector<std::ptrdiff_t> losses;
  for (const auto& row : m_rows) {
    losses.push_back(std::count_if(row.numbers.begin(), row.numbers.end(),
                                   [&](int number) { return m_holders[number] == 1; }));
  }
  return static_cast<std::size_t>(std::min_element(losses.begin(), losses.end()) - losses.begin());
}

void CoverSearch::move(double cost_limit) {
  ++m_moves;
  const auto wanted = m_combinations.at(m_lost[below(m_lost.size())]);
  const double slack = cost_limit == k_any_cost ? k_any_cost : cost_limit - total_cost();
  const auto affordable = [&](const Picks& old, const Picks& next) {
    return cost_of(next) - cost_of(old) <= slack;
  };
  WorkingRow* best = nullptr;
  std::pair<int, int> best_change;
  std::pair<int, long long> best_score;
  m_effort += 50 + std::ssize(m_rows) * std::ssize(wanted);
  for (auto& row : m_rows) {
    int differences = 0;
    std::pair<int, int> change;
    for (const auto& pick : wanted) {
      if (row.picks[pick.first] != pick.second && ++differences == 1) change = pick;
    }
    const auto [axis, value] = change;
    if (differences != 1 || m_moves - row.changed_at[axis] < k_tabu_moves ||
        !m_allowed.permits(row.picks, axis, value))
      continue;
    if (slack != k_any_cost) {
      Picks next = row.picks;
      next[axis] = value;
      if (!affordable(row.picks, next)) continue;
    }
    m_effort += std::ssize(m_combinations.parts_of(axis));
    // On a tie, the value that has stood longest gives way.
    const std::pair score(gain_of(row, axis, value), -row.changed_at[axis]);
    if (!best || score > best_score) {
      best = &row;
      best_change = change;
      best_score = score;
    }
  }
  if (best && below(k_moves_per_jump) != 0) {
    // Each combination that the change would lose on balance halves its chance.
    const int loss = std::clamp(-best_score.first, 0, 30);
    if (below(std::size_t{1} << loss) == 0) set(*best, best_change.first, best_change.second);
    return;
  }
  auto& row = m_rows[below(m_rows.size())];
  const auto bent = bent_to(row.picks, wanted);
  m_effort += std::ssize(bent) * (m_model.forbidden.empty() ? 1 : 100);
  if (!affordable(row.picks, bent)) return;
  for (int axis = 0; axis < std::ssize(bent); ++axis) set(row, axis, bent[axis]);
}

bool CoverSearch::mend(long long effort, double cost_limit) {
  m_effort += std::ssize(m_rows) * std::ssize(m_combinations.sets());
  const long long limit = std::min(m_effort + effort, k_total_effort);
  while (!m_lost.empty() && m_effort < limit) move(cost_limit);
  return m_lost.empty();
}

void CoverSearch::drop_rows() {
  while (m_rows.size() > m_fewest_possible && m_effort < k_total_effort) {
    const auto last_good = snapshot();
    remove_row(weakest_row());
    if (!mend(m_patience, k_any_cost)) return restore(last_good);
  }
}

/// Gives one row after another a cheaper value, and keeps that if the rest can be mended for less in all.
void CoverSearch::lower_costs() {
  m_effort = k_total_effort / 2;
  for (std::size_t position = 0; position < m_rows.size() && m_effort < k_total_effort; ++position) {
    for (int axis = 0; axis < std::ssize(m_model.costs); ++axis) {
      const auto& costs = m_model.costs[axis];
      for (int value = 0; value < std::ssize(costs); ++value) {
        if (costs[value] >= costs[m_rows[position].picks[axis]] ||
            !m_allowed.permits(m_rows[position].picks, axis, value))
          continue;
        const auto last_good = snapshot();
        const double limit = total_cost() - 1;
        set(m_rows[position], axis, value);
        if (!mend(m_patience / 200, limit)) restore(last_good);
      }
    }
  }
}

std::vector<Picks> CoverSearch::run(const std::vector<Picks>& start) {
  restore(start);
  while (!m_lost.empty()) add_greedy_row();
  m_effort = 0;
  drop_rows();
  lower_costs();
  auto rows = snapshot();
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace cumatrix::matrix
