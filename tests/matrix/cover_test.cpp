#include "cumatrix/matrix/cover.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>
#include <set>

namespace cumatrix::matrix {
namespace {

using Held = std::set<CoverModel::Combination>;

bool row_is_allowed(const CoverModel& model, const Picks& row) {
  return std::none_of(model.forbidden.begin(), model.forbidden.end(), [&](const auto& forbidden) {
    return std::all_of(forbidden.begin(), forbidden.end(),
                       [&](auto pick) { return row[pick.first] == pick.second; });
  });
}

std::vector<Picks> every_allowed_row(const CoverModel& model) {
  std::vector<Picks> rows{{}};
  for (const int size : model.sizes) {
    std::vector<Picks> longer;
    for (const auto& row : rows) {
      for (int value = 0; value < size; ++value) longer.emplace_back(row).push_back(value);
    }
    rows = longer;
  }
  std::erase_if(rows, [&](const Picks& row) { return !row_is_allowed(model, row); });
  return rows;
}

/// By brute force over sets of axes. The only group that these tests use is the first three axes in full.
Held held_by(const CoverModel& model, const std::vector<Picks>& rows) {
  Held held;
  for (unsigned axes = 1; axes < 1U << model.sizes.size(); ++axes) {
    if (std::size_t(std::popcount(axes)) != model.strength && (model.groups.empty() || axes != 7)) continue;
    for (const auto& row : rows) {
      CoverModel::Combination combination;
      for (int axis = 0; axis < std::ssize(row); ++axis) {
        if ((axes >> axis & 1U) != 0) combination.emplace_back(axis, row[axis]);
      }
      held.insert(combination);
    }
  }
  return held;
}

CoverModel random_cover_model(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  CoverModel model{.strength = std::size_t(1 + below(3))};
  for (int axes = 3 + below(3); axes > 0; --axes) model.sizes.push_back(1 + below(3));
  if (below(3) == 0) model.groups = {{{0, 1, 2}, 3}};
  for (int count = below(6); count > 0; --count) {
    CoverModel::Combination forbidden;
    for (int axis = 0; axis < std::ssize(model.sizes); ++axis) {
      if (below(2) == 0 && model.sizes[axis] > 1) forbidden.emplace_back(axis, below(model.sizes[axis]));
    }
    if (!forbidden.empty()) model.forbidden.push_back(forbidden);
  }
  for (const auto& row : every_allowed_row(model)) {
    if (below(12) == 0) model.given.push_back(row);
  }
  for (std::size_t axis = 0; seed % 4 == 0 && axis < model.sizes.size(); ++axis) {
    model.costs.emplace_back(model.sizes[axis], 1).front() = axis == 0 ? 5 : 1;
  }
  return model;
}

}  // namespace

TEST(Cover, NeverEmitsAForbiddenRowOrMissesAnAllowedCombination) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const auto model = random_cover_model(seed);
    auto rows = cover(model);
    for (const auto& row : rows) ASSERT_TRUE(row_is_allowed(model, row)) << "seed " << seed;
    rows.insert(rows.end(), model.given.begin(), model.given.end());
    const auto wanted = held_by(model, every_allowed_row(model));
    ASSERT_EQ(held_by(model, rows), wanted) << "seed " << seed;

    const auto coverage = coverage_of(model);
    ASSERT_EQ(coverage.allowed, wanted.size()) << "seed " << seed;
    ASSERT_EQ(coverage.missing.size(), wanted.size() - held_by(model, model.given).size()) << "seed " << seed;
  }
}

TEST(Cover, ShrinkingAndDroppingSpareRowsKeepTheSameCombinations) {
  for (unsigned seed = 200; seed < 300; ++seed) {
    const auto model = random_cover_model(seed);
    const auto smaller = shrink(model, model.given);
    ASSERT_LE(smaller.size(), model.given.size());
    ASSERT_EQ(held_by(model, smaller), held_by(model, model.given)) << "seed " << seed;

    auto kept = model.given;
    const auto spare = coverage_of(model).spare_rows;
    for (auto place = spare.rbegin(); place != spare.rend(); ++place)
      kept.erase(kept.begin() + std::ptrdiff_t(*place));
    ASSERT_EQ(held_by(model, kept), held_by(model, model.given)) << "seed " << seed;
  }
}

TEST(Cover, ReachesKnownOptima) {
  EXPECT_EQ(cover({.sizes = {3, 3, 3, 3}}).size(), 9U);
  EXPECT_EQ(cover({.sizes = std::vector(10, 2)}).size(), 6U);
  EXPECT_EQ(cover({.sizes = {2, 2, 2, 2}, .strength = 3}).size(), 8U);
}

// Users' job ids follow from the rows, so a change to the search shows here first.
TEST(Cover, GivesTheSameRowsOnEveryHost) {
  EXPECT_EQ(cover({.sizes = {3, 2, 2, 2}}),
            (std::vector<Picks>{
                {0, 0, 1, 0}, {0, 1, 0, 1}, {1, 0, 0, 0}, {1, 1, 1, 1}, {2, 0, 1, 1}, {2, 1, 0, 0}}));
}

TEST(Cover, UsesADearValueNoMoreThanItMust) {
  const auto rows =
      cover({.sizes = {6, 5, 3}, .costs = {std::vector(6, 1.0), std::vector(5, 1.0), {9, 4, 1}}});
  const auto uses = [&](int gpu) {
    return std::count_if(rows.begin(), rows.end(), [&](const Picks& row) { return row[2] == gpu; });
  };
  EXPECT_EQ(std::vector({uses(0), uses(1), uses(2)}), std::vector<std::ptrdiff_t>({6, 6, 18}));
}

TEST(Cover, RefusesAModelBeyondTheLimits) {
  EXPECT_THROW(cover({.sizes = std::vector(100, 10), .strength = 4}), InputError);
}

}  // namespace cumatrix::matrix
