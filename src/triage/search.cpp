#include "triage/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace cumatrix::triage {
namespace {

/// The numbers above `low` and below `high`, from the middle outwards.
std::vector<std::size_t> from_the_middle(std::size_t low, std::size_t high) {
  std::vector<std::size_t> all;
  for (auto number = low + 1; number < high; ++number) all.push_back(number);
  std::ranges::stable_sort(all, {}, [&](std::size_t number) {
    return std::max(2 * number, low + high) - std::min(2 * number, low + high);
  });
  return all;
}

Point with_releases_of(Point point, const Point& other, const std::vector<std::size_t>& packages) {
  for (const auto package : packages) point[package] = other[package];
  return point;
}

class Search {
public:
  Search(Lab& lab, const Point& bad, int runs) : m_lab(lab), m_good(bad.size()), m_runs(runs) {
    m_known = {{m_good, Trial::passes}, {bad, Trial::fails}};
    const auto pairs = static_cast<double>(bad.size() * *std::ranges::max_element(bad));
    m_budget = static_cast<int>(std::log2(pairs)) + 7;
  }

  void find_causes(Point bad) {
    while (true) {
      const auto cause = isolate(bad);
      const Point most = with_releases_of(bad, cause.front().passes, cause.front().packages());
      const Point held = m_lab.settle(m_good, most, most).value_or(cause.front().passes);
      const Trial after = result_of(held);
      const bool simple = after == Trial::passes && cause.size() == 1 && found.causes.empty();
      if (!repeats(cause.back(), simple ? m_budget - m_runs : k_most_repeats)) {
        found = {.end = Found::End::random};
        return;
      }
      found.causes.push_back(cause);
      found.held_back = after == Trial::passes;
      if (after != Trial::fails) return;
      bad = held;
    }
  }

  Found found;

private:
  static constexpr int k_most_repeats = 4;

  Trial run(const Point& point) {
    ++m_runs;
    return m_lab.test(point);
  }

  Trial result_of(const Point& point) {
    if (!m_known.contains(point)) {
      const Trial trial = run(point);
      m_known[point] = trial;
    }
    return m_known.at(point);
  }

  /// Like results come in pairs, so that a test which fails every other time cannot keep in step.
  bool repeats(const Edge& edge, int times) {
    constexpr std::array k_order{Trial::passes, Trial::fails, Trial::fails, Trial::passes};
    for (int i = 0; i < std::min(times, k_most_repeats); ++i) {
      const Trial trial = run(k_order.at(i) == Trial::passes ? edge.passes : edge.fails);
      if (trial != k_order.at(i) && trial != Trial::untestable) return false;
    }
    return true;
  }

  /// Adds each edge's releases to the good plan, until that fails.
  std::vector<Edge> isolate(const Point& bad) {
    std::vector<Edge> edges;
    for (Edge& edge = found.open = {m_good, bad};;) {
      const Point base = edge.passes;
      while (const auto next = between(edge)) {
        const Trial trial = result_of(*next);
        if (trial != Trial::untestable) (trial == Trial::passes ? edge.passes : edge.fails) = *next;
      }
      edges.push_back(edge);
      const Point least = with_releases_of(base, edge.fails, edge.packages());
      const Point alone = m_lab.settle(least, edge.fails, least).value_or(edge.fails);
      if (result_of(alone) != Trial::passes) return edges;
      edge.passes = alone;
    }
  }

  /// Halves the packages that differ where it can, and else the releases of one.
  std::optional<Point> between(const Edge& edge) {
    const auto& [low, high] = edge;
    std::optional<Point> next;
    const auto take = [&](const Point& from, const Point& to, const Point& wish) {
      next = m_lab.settle(from, to, wish);
      return next && *next != edge.passes && *next != edge.fails &&
             !(m_known.contains(*next) && m_known.at(*next) == Trial::untestable);
    };
    const auto split = [&](const std::vector<std::size_t>& some) {
      const Point moved = with_releases_of(edge.passes, edge.fails, some);
      const Point kept = with_releases_of(edge.fails, edge.passes, some);
      return take(moved, edge.fails, moved) || take(edge.passes, kept, kept);
    };
    const auto packages = edge.packages();
    for (const auto count : from_the_middle(0, packages.size())) {
      if (split({packages.begin(), packages.begin() + static_cast<std::ptrdiff_t>(count)})) return next;
    }
    for (const auto package : packages) {
      if (packages.size() > 2 && split({package})) return next;
    }
    for (const auto package : packages) {
      for (const auto release : from_the_middle(low[package], high[package])) {
        Point from = low, to = high;
        from[package] = to[package] = release;
        if (take(from, to, from)) return next;
      }
    }
    return std::nullopt;
  }

  Lab& m_lab;
  Point m_good;
  std::map<Point, Trial> m_known;
  int m_runs;
  int m_budget;
};

}  // namespace

std::vector<std::size_t> Edge::packages() const {
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < passes.size(); ++i) {
    if (passes[i] != fails[i]) differing.push_back(i);
  }
  return differing;
}

Found search(Lab& lab, const Point& bad, int runs_so_far) {
  Search state(lab, bad, runs_so_far);
  try {
    state.find_causes(bad);
  } catch (const Stopped&) {
    state.found.end = Found::End::stopped;
  }
  return state.found;
}

}  // namespace cumatrix::triage
