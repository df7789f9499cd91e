#include "suite/tma/copy_cases.hpp"

#include <algorithm>
#include <array>

#include "suite/tma/copy_model.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::array<int, 6> k_levels{k_max_rank, k_type_count, 4, 3, 2, 4};

std::array<int, 6> levels_of(const Form& form) {
  return {form.rank - 1,
          static_cast<int>(form.type),
          static_cast<int>(form.swizzle),
          static_cast<int>(form.interleave),
          static_cast<int>(form.fill),
          static_cast<int>(form.edge)};
}

bool is_legal(const Form& form) {
  return (form.interleave == Interleave::none || form.rank >= 3) &&
         (form.interleave != Interleave::bytes_32 || form.swizzle == Swizzle::bytes_32) &&
         (form.fill == Fill::zero || is_float(form.type));
}

/// From the box's first position along a dimension to just after its last.
int covered(const MapSpec& spec, int dimension) {
  const int side = static_cast<int>(spec.box[dimension]);
  if (spec.interleaved() ? dimension == spec.rank - 2 : dimension == 0) return dimension == 0 ? side : 1;
  return side - (side - 1) % static_cast<int>(spec.element_strides[dimension]);
}

/// What an origin along a dimension must be a multiple of.
int origin_step(const MapSpec& spec, int dimension) {
  return dimension == 0 && !spec.interleaved() ? 16 / size_of(spec.type) : 1;
}

std::uint32_t random_element_stride(Random& random) {
  return random.one_in(4) ? random.between(2, random.one_in(4) ? 8 : 3) : 1;
}

/// The inner side in elements: most often the swizzle's whole span.
std::uint32_t random_inner_side(Random& random, const MapSpec& spec, bool large) {
  const int per_chunk = 16 / size_of(spec.type);
  if (spec.interleaved())
    return per_chunk * random.between(1, large ? 256 / per_chunk : std::max(8 / per_chunk, 2));
  if (spec.swizzle == Swizzle::none) return per_chunk * random.between(1, large ? 256 / per_chunk : 8);
  const int chunks = span_of(spec.swizzle) / 16;
  return per_chunk * (random.one_in(3) ? random.between(1, chunks) : chunks);
}

/// Shares a budget of rows among the outer sides, starting at any of them, so that each gets to be long.
void choose_box(Random& random, MapSpec& spec, bool large) {
  spec.box[0] = random_inner_side(random, spec, large && random.one_in(2));
  int rows = large ? 256 : 16;
  const int outer = spec.rank - 1;
  const int first = random.between(0, std::max(outer - 1, 0));
  for (int i = 0; i < outer; ++i) {
    const int d = 1 + (first + i) % outer;
    const int most = large || i == outer - 1 ? rows : std::min(rows, 4);
    const int steps = large && random.one_in(4) ? most : random.between(1, most);
    rows /= steps;
    const std::uint32_t stride = spec.element_strides[d] = random_element_stride(random);
    spec.box[d] = std::min(steps * stride - random.below(stride), 256U);
  }
  spec.element_strides[0] = random_element_stride(random);
}

/// Sets an extent and an origin that give `edge` along one dimension, where the box is long enough for it.
void place_along(Random& random, Copy& copy, int dimension, Edge edge) {
  const int step = origin_step(copy.map, dimension);
  const int length = covered(copy.map, dimension);
  int origin = step * (random.one_in(2) ? 0 : random.between(1, 2));
  int extent = origin + length + (random.one_in(2) ? 0 : random.between(1, 2 * step));
  if (edge == Edge::before && length > step) {
    origin = -step * random.between(1, (length - 1) / step);
    extent = random.between(1, length);
  } else if (edge == Edge::beyond && length > 1) {
    extent = origin + random.between(1, length - 1);
  } else if (edge == Edge::outside) {
    const bool far = random.one_in(4);
    const int distance = far ? random.pick({1 << 8, 1 << 16, 1 << 24, 1 << 30}) : step * random.between(0, 1);
    origin =
        copy.loads() && random.one_in(2) ? -length - distance : (extent + step - 1) / step * step + distance;
  }
  copy.origin[dimension] = origin;
  copy.map.extents[dimension] = extent;
}

/// Gives each dimension a stride, dense or padded, and returns the bytes that the tensor then reaches.
std::uint64_t lay_out(Random& random, MapSpec& spec) {
  const std::uint64_t alignment = spec.alignment();
  std::uint64_t reach = (spec.extents[0] * spec.unit() + alignment - 1) / alignment * alignment;
  for (int d = 1; d < spec.rank; ++d) {
    spec.strides[d - 1] = reach + (random.one_in(2) ? 0 : alignment * random.between(1, 3));
    reach = spec.strides[d - 1] * spec.extents[d];
  }
  return reach;
}

/// Makes the choices that bear on no others. False if the copy is too large.
bool finish(Random& random, Copy& copy, std::uint32_t room) {
  const std::uint64_t reach = lay_out(random, copy.map);
  copy.reach = static_cast<std::uint32_t>(reach);
  copy.map.l2_promotion = random.between(0, 3);
  copy.shared_offset = 128 * random.below(8);
  copy.base_offset = copy.map.alignment() * random.below(4);
  return reach + copy.base_offset <= (copy.loads() ? room : k_max_store_reach) &&
         tile_shape(copy.map).window() <= k_max_window && copy.map.box_bytes() <= k_box_that_surely_fits;
}

}  // namespace

std::size_t Form::number() const {
  const std::array<int, 6> levels = levels_of(*this);
  std::size_t result = 0;
  for (std::size_t i = 0; i < levels.size(); ++i) result = result * k_levels[i] + levels[i];
  return result;
}

const std::vector<Form>& legal_forms() {
  static const auto k_forms = [] {
    std::vector<Form> forms;
    for (int number = 0; number < static_cast<int>(k_form_numbers); ++number) {
      std::array<int, 6> levels{};
      for (int i = 5, rest = number; i >= 0; rest /= k_levels[i--]) levels[i] = rest % k_levels[i];
      const Form form{levels[0] + 1,
                      static_cast<Type>(levels[1]),
                      static_cast<Swizzle>(levels[2]),
                      static_cast<Interleave>(levels[3]),
                      static_cast<Fill>(levels[4]),
                      static_cast<Edge>(levels[5])};
      if (is_legal(form)) forms.push_back(form);
    }
    return forms;
  }();
  return k_forms;
}

Form random_form(Random& random) {
  return legal_forms()[random.below(static_cast<std::uint32_t>(legal_forms().size()))];
}

Form form_of(const Copy& copy) {
  const MapSpec& spec = copy.map;
  bool before = false, beyond = false, outside = false;
  for (int d = 0; d < spec.rank; ++d) {
    const std::int64_t first = copy.origin[d];
    const std::int64_t end = first + covered(spec, d);
    const auto extent = static_cast<std::int64_t>(spec.extents[d]);
    before |= first < 0;
    beyond |= end > extent;
    outside |= end <= 0 || first >= extent;
  }
  const Edge touching = before ? Edge::before : (beyond ? Edge::beyond : Edge::inside);
  return {spec.rank, spec.type, spec.swizzle, spec.interleave, spec.fill, outside ? Edge::outside : touching};
}

std::size_t count_triples(const std::vector<Form>& forms) {
  // A factor and its level take 7 bits.
  std::vector<bool> seen(std::size_t{1} << 21);
  std::size_t count = 0;
  for (const Form& form : forms) {
    std::array<int, 6> keys = levels_of(form);
    for (int i = 0; i < 6; ++i) keys[i] += 16 * i;
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < i; ++j) {
        for (int k = 0; k < j; ++k) {
          auto triple = seen[keys[i] << 14 | keys[j] << 7 | keys[k]];
          count += !triple;
          triple = true;
        }
      }
    }
  }
  return count;
}

Copy make_tiled(Random& random, Form form, Action action, std::uint32_t room) {
  if (action != Action::load && form.edge == Edge::before) form.edge = Edge::beyond;
  for (;;) {
    Copy copy{.map = {.type = form.type,
                      .rank = form.rank,
                      .interleave = form.interleave,
                      .swizzle = form.swizzle,
                      .fill = form.fill},
              .action = action};
    choose_box(random, copy.map, random.one_in(32));
    const int surely = random.between(0, form.rank - 1);
    for (int d = 0; d < form.rank; ++d) {
      Edge edge = d == surely || random.one_in(4) ? form.edge : Edge::inside;
      if (edge == Edge::inside && form.edge != Edge::inside && random.one_in(4)) edge = Edge::beyond;
      place_along(random, copy, d, edge);
    }
    if (!finish(random, copy, room) || form_of(copy).edge != form.edge) continue;
    // The box stays in the part that is there, so the tensor may go on far beyond its allocation.
    if (form.edge == Edge::inside && random.one_in(8)) {
      copy.map.extents[form.rank - 1] += random.pick({1 << 16, 1 << 24, 1 << 30});
    }
    return copy;
  }
}

Copy make_im2col(Random& random, Action action) {
  for (;;) {
    const Form form = random_form(random);
    if (form.rank < 3 || form.interleave != Interleave::none) continue;
    Copy copy{.map = {.type = form.type,
                      .rank = form.rank,
                      .swizzle = form.swizzle,
                      .fill = form.fill,
                      .im2col = true},
              .action = action};
    MapSpec& spec = copy.map;
    const bool large = random.one_in(16);
    spec.box[0] = random_inner_side(random, spec, large);
    spec.pixels = large ? random.pick({255, 256, 257, 700, 1024}) : random.between(1, 32);
    place_along(random, copy, 0, random.one_in(4) ? Edge::beyond : Edge::inside);
    // A store's bounding box must lie within the image.
    const int padding = copy.loads() ? 2 : 0;
    for (int d = 1; d < spec.rank - 1; ++d) {
      const int extent = random.between(1, 6);
      spec.extents[d] = extent;
      spec.element_strides[d] = random_element_stride(random);
      spec.lower[d - 1] = random.between(-padding, std::min(extent - 1, 2));
      spec.upper[d - 1] = random.between(std::max(spec.lower[d - 1] - extent + 1, -2), padding);
      copy.origin[d] = random.between(spec.lower[d - 1], extent + spec.upper[d - 1] - 1);
      copy.offsets[d - 1] = static_cast<std::uint16_t>(copy.loads() ? random.below(4) : 0);
    }
    const int images = random.between(1, 4);
    spec.extents[spec.rank - 1] = images;
    spec.element_strides[spec.rank - 1] = random.one_in(8) ? 2 : 1;
    copy.origin[spec.rank - 1] = random.between(0, images - 1);
    if (finish(random, copy, k_max_load_reach)) return copy;
  }
}

Copy make_any_tiled(Random& random) {
  const Form form = random_form(random);
  return make_tiled(random, form,
                    form.edge != Edge::before && random.one_in(3) ? Action::store : Action::load);
}

Copy make_any_copy(Random& random) {
  if (!random.one_in(4)) return make_any_tiled(random);
  return make_im2col(random, random.pick({Action::load_im2col, Action::store_im2col}));
}

}  // namespace cumatrix::suite::tma
