#pragma once

#include <vector>

#include "suite/memory/array_model.hpp"
#include "suite/resources.hpp"

namespace cumatrix::suite {

struct Mipmap {
  CUmipmappedArray handle = nullptr;
  std::vector<CUarray> levels;
};

/// Both hold what the driver says of the new arrays against `spec`.
CUarray make_array(Resources& resources, const ArraySpec& spec);
Mipmap make_mipmap(Resources& resources, const ArraySpec& spec, unsigned levels);

/// The whole array, row after row. Both are done when they return.
void upload(Context& context, CUarray array, const ArraySpec& spec, ByteView bytes);
Bytes download(Context& context, CUarray array, const ArraySpec& spec);

}  // namespace cumatrix::suite
