#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "matrix/combinations.hpp"

namespace cumatrix::matrix {

/// Local search for few rows that hold the needed combinations. It drops a row, then mends one lost
/// combination a move, until none is lost or its effort is spent. Now and then it takes
/// a move that loses more than it mends, which gets it out of dead ends. Effort is counted in steps and never
/// in time, so the result is the same on every host.
class CoverSearch {
public:
  /// `needed` is by number. Allowed rows must be able to hold all that it marks.
  CoverSearch(const CoverModel& model, const Combinations& combinations, const std::vector<bool>& needed);

  /// Starts from these allowed rows, and returns the result in ascending order.
  std::vector<Picks> run(const std::vector<Picks>& start);

private:
  struct WorkingRow {
    Picks picks;
    std::vector<int> numbers;           ///< By axis set.
    std::vector<long long> changed_at;  ///< By axis: the move that last changed it.
  };

  std::size_t below(std::size_t bound) { return m_random() % bound; }
  void hold(int number);
  void release(int number);
  void add_row(const Picks& picks);
  void remove_row(std::size_t position);
  void set(WorkingRow& row, int axis, int value);
  std::vector<Picks> snapshot() const;
  void restore(const std::vector<Picks>& rows);

  /// The combinations that this change would mend, less those that it would lose.
  int gain_of(const WorkingRow& row, int axis, int value) const;
  /// The allowed row nearest to `picks` that holds the combination.
  Picks bent_to(const Picks& picks, const CoverModel::Combination& combination) const;
  double cost_of(const Picks& picks) const;
  double total_cost() const;

  void add_greedy_row();
  std::size_t weakest_row() const;
  void move(double cost_limit);
  bool mend(long long effort, double cost_limit);
  void drop_rows();
  void lower_costs();

  const CoverModel& m_model;
  const Combinations& m_combinations;
  AllowedRows m_allowed;
  std::mt19937_64 m_random;
  /// By number: how many rows hold it. One that is not needed starts at 2, so that it never counts.
  std::vector<int> m_holders;
  std::vector<int> m_lost;        ///< Needed, and in no row.
  std::vector<int> m_lost_place;  ///< By number: where it stands in m_lost.
  std::vector<WorkingRow> m_rows;
  std::size_t m_fewest_possible = 0;
  long long m_patience = 0;  ///< The effort for one attempt.
  long long m_moves = 0;
  long long m_effort = 0;
};

}  // namespace cumatrix::matrix
