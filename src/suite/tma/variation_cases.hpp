#pragma once

#include <cstdint>

#include "suite/random.hpp"
#include "suite/tma/copy.hpp"

// Changes to a legal copy that keep it legal, and take it where the plain cases never go.
namespace cumatrix::suite::tma {

/// The outer dimensions lie in memory in any order. Those of a load may also overlap, or have a stride of 0.
Copy transposed(Random& random, Copy copy);

/// An im2col load whose corners lie up to as far from the image as its rank allows.
Copy dilated(Random& random, Copy copy);

/// A load from far into a tensor, by a large coordinate or a large stride. It skips at most `room` bytes.
Copy far_into_tensor(Random& random, Copy copy, std::uint64_t room);

/// `spec` with one value changed, so that it reaches no further. It need not be legal.
MapSpec near_twin(Random& random, MapSpec spec);

}  // namespace cumatrix::suite::tma
