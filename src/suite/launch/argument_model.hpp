#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "suite/random.hpp"

namespace cumatrix::suite {

/// The arguments of an echoing kernel, after its output pointer, and what it must write.
struct ArgumentCase {
  std::string kernel;
  std::vector<Bytes> arguments;
  Bytes echo;
  /// Whether the arguments lie where the host's rules would put them. Structures need not: where
  /// one that is aligned to more than 8 bytes lies depends on the GPU.
  bool naturally_aligned = true;
};

ArgumentCase scalar_arguments(Random& random);
ArgumentCase structure_arguments(Random& random);
ArgumentCase row_arguments(Random& random);
/// One structure of `size` single bytes.
ArgumentCase block_argument(Random& random, const std::string& kernel, std::size_t size);

/// Where each argument starts if scalars are aligned to their size, and blocks of bytes not at all.
std::vector<std::size_t> natural_offsets(const std::vector<Bytes>& arguments);
/// The arguments at those offsets, with poison between them.
Bytes pack_arguments(const std::vector<Bytes>& arguments, const std::vector<std::size_t>& offsets);

}  // namespace cumatrix::suite
