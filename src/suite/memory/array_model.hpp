#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "suite/random.hpp"

// What arrays hold, and what a texture makes of them.
namespace cumatrix::suite {

/// The kernels know all but the last by number.
enum class ArrayLayout : std::uint32_t { line, plane, volume, layered_lines, layered_planes, linear, cube };

using Extents = std::array<std::size_t, 3>;

struct ArraySpec {
  ArrayLayout layout = ArrayLayout::line;
  CUarray_format format = CU_AD_FORMAT_UNSIGNED_INT8;
  unsigned channels = 1;
  Extents extents{1, 1, 1};  ///< In elements, and 1 where there is no such axis. Layers and faces come last.
  unsigned flags = 0;        ///< Besides those of the layout.

  std::size_t channel_size() const;
  std::size_t element_size() const { return channels * channel_size(); }
  std::size_t row_size() const { return extents[0] * element_size(); }
  std::size_t elements() const { return extents[0] * extents[1] * extents[2]; }
  /// How many a texture filters along, and a mipmap halves.
  unsigned axes() const;
  unsigned most_levels() const;
  ArraySpec level(unsigned number) const;
  CUDA_ARRAY3D_DESCRIPTOR descriptor() const;
  std::string describe() const;
};

ArraySpec random_array(Random& random, ArrayLayout layout);
/// Random elements. Floating-point ones lie between -1 and 1.
Bytes random_texels(Random& random, const ArraySpec& spec);

enum class TexelReading : std::uint32_t { as_float, as_signed, as_unsigned };

struct TexelProbe {
  std::array<float, 3> at{};
  float level = 0;
  std::int32_t index = 0;  ///< The layer, or the element of linear memory.
};

struct TextureModel {
  ArraySpec spec;
  std::vector<Bytes> levels;
  CUDA_TEXTURE_DESC sampler{};

  TexelReading reading() const;
  /// How far a GPU's fixed-point arithmetic may be from fetch().
  double tolerance() const;
  double fetch(const TexelProbe& probe, unsigned channel) const;
  /// Inside and outside the array, and never on the edge between two texels.
  TexelProbe random_probe(Random& random) const;
};

/// Settings whose results are defined. `levels` is 0 for what is no mipmap.
CUDA_TEXTURE_DESC random_sampler(Random& random, const ArraySpec& spec, unsigned levels);
std::string describe(const CUDA_TEXTURE_DESC& sampler);

/// Some of an array's levels and layers, perhaps with the other sign. `model` becomes what the view shows.
CUDA_RESOURCE_VIEW_DESC random_view(Random& random, TextureModel& model);
std::string describe(const CUDA_RESOURCE_VIEW_DESC& view);

}  // namespace cumatrix::suite
