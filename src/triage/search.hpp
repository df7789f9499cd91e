#pragma once

#include <cstddef>
#include <optional>
#include <vector>

// The search of `bisect`. It knows packages only by number, and releases only by their place on the way from
// the good plan to the bad one.
namespace cumatrix::triage {

/// For each package that moved, one of its releases: 0 is the good plan's.
using Point = std::vector<std::size_t>;

enum class Trial { passes, fails, untestable };

/// A Lab throws this to end the search early.
struct Stopped {};

class Lab {
public:
  virtual ~Lab() = default;

  /// A point from `low` to `high` that resolves and passes the checks, with as much of `wish` as that allows.
  virtual std::optional<Point> settle(const Point& low, const Point& high, const Point& wish) = 0;
  /// Runs it, also if it has been run before.
  virtual Trial test(const Point& point) = 0;
};

/// Two points with none between them that can be tested. They differ in several packages if those move in
/// step.
struct Edge {
  Point passes;
  Point fails;

  std::vector<std::size_t> packages() const;
};

struct Found {
  enum class End { found, random, stopped };

  End end = End::found;
  /// Each cause is enough to fail. It has several edges if releases fail only together.
  std::vector<std::vector<Edge>> causes;
  /// The bad plan passed with the first edge of each cause held back.
  bool held_back = false;
  /// If stopped: what was still open.
  Edge open;
};

/// The point of zeros must have passed, and `bad` failed, which took `runs_so_far`. With one culprit among n
/// independent packages of r releases, that and the search take at most log2(n) + log2(r) + 7 runs.
Found search(Lab& lab, const Point& bad, int runs_so_far);

}  // namespace cumatrix::triage
