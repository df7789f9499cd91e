#include "suite/tma/variation_cases.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "suite/tma/limits_model.hpp"

namespace cumatrix::suite::tma {
namespace {

/// Plain cases have smaller extents and origins, but for those that are large on purpose.
constexpr int k_plain_size = 1 << 15;

/// A little over a power of two, or `most` if that is less.
std::uint64_t past_a_power(Random& random, std::uint64_t most) {
  const auto powers = static_cast<std::uint32_t>(std::bit_width(most));
  const std::uint32_t power = random.one_in(8) ? powers - 1 : random.below(powers);
  return std::min(most, (std::uint64_t{1} << power) + random.below(9));
}

}  // namespace

Copy transposed(Random& random, Copy copy) {
  MapSpec& spec = copy.map;
  if (spec.rank < 2 || spec.extents[spec.rank - 1] >= k_plain_size) return copy;
  std::vector<int> order(spec.rank - 1);
  std::iota(order.begin(), order.end(), 1);
  random.shuffle(order);
  const std::uint64_t alignment = spec.alignment();
  std::uint64_t reach = (spec.extents[0] * spec.unit() + alignment - 1) / alignment * alignment;
  for (const int d : order) {
    const bool overlaps = copy.loads() && random.one_in(6);
    spec.strides[d - 1] = overlaps ? alignment * random.below(2) : reach;
    reach += spec.strides[d - 1] * (spec.extents[d] - 1);
  }
  return copy;
}

Copy dilated(Random& random, Copy copy) {
  MapSpec& spec = copy.map;
  const int limit = corner_limit(spec.rank);
  for (int d = 1; d < spec.rank - 1; ++d) {
    int& lower = spec.lower[d - 1];
    int& upper = spec.upper[d - 1];
    const bool widens = random.one_in(3);
    const int room = widens ? limit - 1 - upper : limit + std::min(lower, upper);
    const auto shift = static_cast<int>(random.one_in(4) ? room : past_a_power(random, room));
    // A wider box starts near its end, so that the copy comes round. A shifted one is brought back by the
    // offsets.
    upper += widens ? shift : -shift;
    copy.origin[d] += widens ? shift : -shift;
    if (widens) continue;
    lower -= shift;
    copy.offsets[d - 1] += shift;
  }
  return copy;
}

Copy far_into_tensor(Random& random, Copy copy, std::uint64_t room) {
  MapSpec& spec = copy.map;
  const int d = random.between(0, spec.rank - 1);
  const bool in_image = spec.im2col && d > 0 && d < spec.rank - 1;
  // What lies before the described part must stay unread.
  const int first = in_image ? spec.lower[d - 1] : copy.origin[d];
  if (first < 0 || first >= k_plain_size || spec.extents[d] >= k_plain_size) return copy;
  constexpr std::uint64_t k_step = 32;
  if (d > 0 && !in_image && random.one_in(2)) {
    spec.extents[d] = 1;
    copy.origin[d] = 0;
    spec.strides[d - 1] = k_step * past_a_power(random, room / k_step);
    copy.skipped[d] = 1;
    return copy;
  }
  const std::uint64_t positions = d == 0 ? k_step / spec.unit() : 1;
  std::uint64_t most = (1U << (spec.im2col ? 30 : 31)) - 2 * k_plain_size;
  if (in_image) most = corner_limit(spec.rank) - 1 - first;
  most = std::min(most / positions, room / (d == 0 ? k_step : spec.strides[d - 1]));
  copy.skipped[d] = static_cast<int>(positions * past_a_power(random, most));
  return copy;
}

MapSpec near_twin(Random& random, MapSpec spec) {
  const int d = random.between(0, spec.rank - 1);
  const std::uint32_t side = random.below(std::max(spec.rank - 2, 1));
  switch (random.below(spec.im2col ? 11 : 8)) {
    case 0:
    case 1: spec.extents[d] = (spec.extents[d] + 1) / 2; break;
    case 2: spec.strides[random.below(std::max(spec.rank - 1, 1))] = spec.alignment(); break;
    case 3: spec.box[d] = (spec.box[d] + 1) / 2; break;
    case 4: spec.element_strides[d] = spec.element_strides[d] % 8 + 1; break;
    case 5: {
      const int size = size_of(spec.type);
      do {
        spec.type = static_cast<Type>(random.below(k_type_count));
      } while (size_of(spec.type) != size);
      break;
    }
    case 6: spec.swizzle = Swizzle::none; break;
    case 7: spec.fill = spec.fill == Fill::zero ? Fill::nan : Fill::zero; break;
    case 8: --spec.lower[side]; break;
    case 9: ++spec.upper[side]; break;
    default: spec.pixels = (spec.pixels + 1) / 2;
  }
  return spec;
}

}  // namespace cumatrix::suite::tma
