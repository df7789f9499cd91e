#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/model/catalogue.hpp"
#include "cumatrix/plan/planner.hpp"
#include "triage/search.hpp"

namespace cumatrix::triage {

/// The cell as `saved` has it, with the versions of `versions` and the planner's wheels. In place of a
/// version that cannot be kept it takes the nearest, with a note.
Cell plan_again(plan::Planner& planner, const Cell& saved, const Cell& versions);

/// The packages that plan_again() could not keep at their version.
std::vector<std::string> not_kept(const Cell& planned);

/// The cell with no limit on the versions of these packages in its rules and the files that they name.
Cell without_limits_on(const std::vector<std::string>& names, Cell cell);

/// What the step takes from an index in `after`, and does not have in `before`.
std::vector<Package> newcomers(const Cell& before, const Cell& after, const std::string& step);

/// plan_again(), with each of these packages of `versions` set back by that many releases, or to its first.
/// Nothing if half as many would do the same.
std::optional<Cell> with_older(plan::Planner& planner, const Cell& saved, Cell versions,
                               const std::vector<Package>& packages, std::size_t back);

/// A planned cell, with the file that `saved` has for each release that both take from an index.
Cell with_files_of(const Cell& saved, Cell cell);

/// The resolutions of one step that lie between two plans of a cell.
class Stacks {
public:
  struct Move {
    std::string name;
    std::vector<std::string> releases;  ///< From the good plan's to the bad one's.
    std::size_t step = 0;               ///< The last that has the bad one's.
  };

  /// Both ends are from plan_again() of `saved`. The planner must outlive this. With `earlier_too`, what only
  /// the steps before `step` have can move as well.
  Stacks(plan::Planner& planner, const Cell& saved, const Cell& good, const Cell& bad,
         const std::string& step, bool earlier_too);

  const std::vector<Move>& moves() const { return m_moves; }
  Point bad_end() const;
  /// As Lab::settle(). Throws SystemError if an index does not answer.
  std::optional<Point> settle(const Point& low, const Point& high, const Point& wish);
  /// Of an end, or of a point that settle() gave.
  const Cell& cell_at(const Point& point) const { return m_cells.at(point); }
  /// What the step has there.
  InstalledVersions versions_at(const Point& point) const { return versions_in(cell_at(point), m_step); }

private:
  static InstalledVersions versions_in(const Cell& cell, std::size_t step);
  void add_moves(const Cell& good, const Cell& bad, std::size_t step);

  plan::Planner& m_planner;
  Cell m_unplanned;  ///< Up to the step, pinned to the bad end.
  std::size_t m_step;
  std::vector<Move> m_moves;
  std::map<Point, Cell> m_cells;
};

}  // namespace cumatrix::triage
