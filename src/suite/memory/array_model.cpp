#include "suite/memory/array_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace cumatrix::suite {

std::size_t ArraySpec::channel_size() const {
  if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8) return 1;
  const bool narrow = format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16;
  return narrow || format == CU_AD_FORMAT_HALF ? 2 : 4;
}

unsigned ArraySpec::axes() const {
  constexpr std::array k_axes{1U, 2U, 3U, 1U, 2U, 1U, 2U};
  return k_axes.at(static_cast<std::size_t>(layout));
}

unsigned ArraySpec::most_levels() const {
  return static_cast<unsigned>(std::bit_width(*std::max_element(extents.begin(), extents.begin() + axes())));
}

ArraySpec ArraySpec::level(unsigned number) const {
  ArraySpec smaller = *this;
  for (unsigned axis = 0; axis < axes(); ++axis)
    smaller.extents[axis] = std::max<std::size_t>(extents[axis] >> number, 1);
  return smaller;
}

CUDA_ARRAY3D_DESCRIPTOR ArraySpec::descriptor() const {
  unsigned own = layout == ArrayLayout::cube ? CUDA_ARRAY3D_CUBEMAP : 0;
  if (layout == ArrayLayout::layered_lines || layout == ArrayLayout::layered_planes ||
      (layout == ArrayLayout::cube && extents[2] > 6)) {
    own |= CUDA_ARRAY3D_LAYERED;
  }
  return {extents[0], axes() > 1 ? extents[1] : 0, own != 0 || axes() > 2 ? extents[2] : 0, format, channels,
          flags | own};
}

std::string ArraySpec::describe() const {
  constexpr std::array k_layouts{"1-D", "2-D", "3-D", "layered 1-D", "layered 2-D", "linear", "cubemap"};
  return fmt::format("{} [{}] of {} x format {:#x}, flags {:#x}",
                     k_layouts.at(static_cast<std::size_t>(layout)), fmt::join(extents, ", "), channels,
                     static_cast<int>(format), flags);
}

ArraySpec random_array(Random& random, ArrayLayout layout) {
  ArraySpec spec{
      .layout = layout,
      .format = random.pick({CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                             CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16,
                             CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_HALF, CU_AD_FORMAT_FLOAT}),
      .channels = random.pick({1U, 2U, 4U})};
  constexpr std::array k_longest{300, 48, 14};
  for (unsigned axis = 0; axis < spec.axes(); ++axis)
    spec.extents[axis] = random.between(1, k_longest.at(spec.axes() - 1));
  if (layout == ArrayLayout::layered_lines || layout == ArrayLayout::layered_planes)
    spec.extents[2] = random.between(1, 5);
  if (layout == ArrayLayout::cube)
    spec.extents = {spec.extents[0], spec.extents[0], random.pick({6U, 6U, 12U})};
  return spec;
}

Bytes random_texels(Random& random, const ArraySpec& spec) {
  Bytes bytes = random.bytes(spec.elements() * spec.element_size());
  if (spec.format != CU_AD_FORMAT_HALF && spec.format != CU_AD_FORMAT_FLOAT) return bytes;
  // Of the last byte, the sign and the low bits of the exponent stay random.
  const bool half = spec.format == CU_AD_FORMAT_HALF;
  for (std::size_t last = spec.channel_size() - 1; last < bytes.size(); last += spec.channel_size()) {
    bytes[last] = half ? (bytes[last] & 0x87) | 0x30 : (bytes[last] & 0x80) | 0x3E;
  }
  return bytes;
}

}  // namespace cumatrix::suite
