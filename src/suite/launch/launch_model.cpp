#include "suite/launch/launch_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace cumatrix::suite {
namespace {

/// Visits the points from `first` up to `end`, x changing fastest.
template <typename Visit>
void walk_points(Dim3 first, Dim3 end, const Visit& visit) {
  for (unsigned z = first.z; z < end.z; ++z) {
    for (unsigned y = first.y; y < end.y; ++y) {
      for (unsigned x = first.x; x < end.x; ++x) visit(Dim3{x, y, z});
    }
  }
}

constexpr Dim3 k_no_offset{0, 0, 0};

std::uint64_t with_point(std::uint64_t mark, Dim3 point) {
  constexpr std::uint64_t k_base = 1000003;
  return mark * k_base * k_base * k_base + point.z * k_base * k_base + point.y * k_base + point.x;
}

template <typename Test>
std::uint32_t lanes_where(std::span<const std::uint32_t> warp, const Test& test) {
  std::uint32_t lanes = 0;
  for (auto value = warp.rbegin(); value != warp.rend(); ++value) lanes = lanes * 2 + (test(*value) ? 1 : 0);
  return lanes;
}

}  // namespace

std::vector<Shape> edge_shapes() {
  std::vector<Shape> shapes;
  for (const Dim3 block :
       {Dim3{1}, Dim3{31}, Dim3{32}, Dim3{33}, Dim3{255}, Dim3{257}, Dim3{1023}, Dim3{1024}, Dim3{1, 1024},
        Dim3{1, 1, 64}, Dim3{32, 32}, Dim3{4, 4, 64}, Dim3{3, 5, 7}}) {
    shapes.push_back({.block = block});
    shapes.push_back({.grid = {2, 3, 2}, .block = block});
  }
  for (const Dim3 grid :
       {Dim3{255}, Dim3{257}, Dim3{1025}, Dim3{65535}, Dim3{65536}, Dim3{65537}, Dim3{1, 257}, Dim3{1, 65535},
        Dim3{1, 1, 65}, Dim3{1, 1, 65535}, Dim3{37, 41, 43}}) {
    shapes.push_back({.grid = grid});
  }
  return shapes;
}

std::vector<Shape> illegal_shapes() {
  std::vector<Shape> shapes;
  for (const Dim3 block : {Dim3{1025}, Dim3{1, 1025}, Dim3{1, 1, 65}, Dim3{25, 41}, Dim3{17, 1, 64}}) {
    shapes.push_back({.block = block});
  }
  for (const Dim3 grid : {Dim3{1U << 31}, Dim3{1, 65536}, Dim3{1, 1, 65536}})
    shapes.push_back({.grid = grid});
  for (const Dim3 empty : {Dim3{0}, Dim3{1, 0}, Dim3{1, 1, 0}}) {
    shapes.push_back({.grid = empty});
    shapes.push_back({.block = empty});
  }
  return shapes;
}

Shape random_shape(Random& random) {
  const auto sides = [&](unsigned volume) {
    const auto side = [&](unsigned most) { return random.one_in(3) ? 1 : 1 + random.below(most); };
    const unsigned z = side(std::min(volume, 9U));
    const unsigned y = side(std::min(volume / z, 17U));
    return Dim3{1 + random.below(volume / z / y), y, z};
  };
  const unsigned threads = 1U << random.below(11);
  return {.grid = sides(std::min(8192 / threads, 300U)), .block = sides(threads)};
}

std::uint64_t thread_count(const Shape& shape) {
  return std::uint64_t{shape.grid.x} * shape.grid.y * shape.grid.z * shape.block.x * shape.block.y *
         shape.block.z;
}

std::string describe(const Shape& shape) {
  return fmt::format("grid {}x{}x{}, block {}x{}x{}", shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                     shape.block.y, shape.block.z);
}

WideWords model_marks(const Shape& shape, unsigned first_x) {
  WideWords marks;
  walk_points({first_x, 0, 0}, shape.grid, [&](Dim3 block) {
    walk_points(k_no_offset, shape.block,
                [&](Dim3 thread) { marks.push_back(with_point(with_point(1, block), thread)); });
  });
  return marks;
}

Words model_warps(std::span<const std::uint32_t> values) {
  const auto in_block = [&](auto test) {
    return static_cast<std::uint32_t>(std::count_if(values.begin(), values.end(), test));
  };
  const std::uint32_t with_bit = in_block([](std::uint32_t value) { return (value & 2) != 0; });
  const bool any_in_block = in_block([](std::uint32_t value) { return (value & 63) == 0; }) > 0;

  Words results;
  for (auto rest = values; !rest.empty();) {
    const auto warp = rest.first(std::min<std::size_t>(rest.size(), 32));
    rest = rest.subspan(warp.size());
    const std::uint32_t odd = lanes_where(warp, [](std::uint32_t value) { return (value & 1) != 0; });
    const bool any = lanes_where(warp, [](std::uint32_t value) { return (value & 31) == 0; }) != 0;
    const bool all = lanes_where(warp, [](std::uint32_t value) { return (value & 31) == 1; }) == 0;
    for (auto own = warp.begin(); own != warp.end(); ++own) {
      const std::uint32_t next = own + 1 == warp.end() ? warp.front() : own[1];
      const std::uint32_t earlier = own - warp.begin() < 3 ? *own : own[-3];
      const std::uint32_t alike =
          lanes_where(warp, [&](std::uint32_t value) { return ((value ^ *own) & 3) == 0; });
      results.insert(results.end(), {next, earlier, odd, any, all, alike, with_bit, any_in_block});
    }
  }
  return results;
}

std::uint64_t model_grid_sum(WideWords values, unsigned phases) {
  for (unsigned phase = 0; phase < phases; ++phase) {
    std::uint64_t total = std::uint64_t{phase} * values.size();
    std::uint64_t weight = 1;
    for (const std::uint64_t value : values) {
      total += value * weight;
      weight += 2;
    }
    std::fill(values.begin(), values.end(), total);
  }
  return values.front();
}

Words model_clusters(Dim3 grid, Dim3 cluster, std::span<const std::uint32_t> values) {
  // Blocks are met in the order of their ranks, whichever cluster they belong to.
  const Dim3 clusters{grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z};
  std::vector<std::vector<std::size_t>> members(std::size_t{clusters.x} * clusters.y * clusters.z);
  std::size_t block = 0;
  walk_points(k_no_offset, grid, [&](Dim3 at) {
    members[at.x / cluster.x + clusters.x * (at.y / cluster.y + clusters.y * (at.z / cluster.z))].push_back(
        block++);
  });

  Words results(values.size() * 5);
  for (const std::vector<std::size_t>& ring : members) {
    std::size_t previous = ring.back();
    std::uint32_t rank = 0;
    for (const std::size_t member : ring) {
      results[member * 5] = rank++;
      results[member * 5 + 1] = static_cast<std::uint32_t>(ring.size());
      results[previous * 5 + 2] = values[member];
      results[member * 5 + 3] = values[previous];
      results[ring.front() * 5 + 4] += values[member];
      previous = member;
    }
  }
  return results;
}

}  // namespace cumatrix::suite
