#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "suite/context.hpp"
#include "suite/random.hpp"

// Cases for the kernels of kernels/launch*.cu, and what those must produce.
namespace cumatrix::suite {

using Words = std::vector<std::uint32_t>;
using WideWords = std::vector<std::uint64_t>;

/// Shapes at each limit, but for the grid's width, and around the sizes of warps and of narrow integers.
std::vector<Shape> edge_shapes();
/// Each is one past a limit, or has a side of 0.
std::vector<Shape> illegal_shapes();
/// Of one to three dimensions.
Shape random_shape(Random& random);
std::uint64_t thread_count(const Shape& shape);
/// "grid 4x1x1, block 32x2x1".
std::string describe(const Shape& shape);

/// What mark_threads adds to each thread's word, for the blocks from `first_x` on along x.
WideWords model_marks(const Shape& shape, unsigned first_x = 0);

/// warp_operations, for one block with a value a thread.
Words model_warps(std::span<const std::uint32_t> values);

/// One link of the chain of the `advance` kernels.
constexpr std::uint64_t model_advance(std::uint64_t state, std::uint64_t term) {
  return state * 6364136223846793005 + term;
}

/// What sum_across_grid leaves in every block, given the value that each starts with.
std::uint64_t model_grid_sum(WideWords values, unsigned phases);

/// exchange_in_cluster, for clusters of shape `cluster` and a value a block.
Words model_clusters(Dim3 grid, Dim3 cluster, std::span<const std::uint32_t> values);

}  // namespace cumatrix::suite
