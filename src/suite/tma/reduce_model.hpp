#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "suite/random.hpp"
#include "suite/tma/copy.hpp"

namespace cumatrix::suite::tma {

struct Reduction {
  Action action = Action::add;
  Type type = Type::u32;
};

/// Sums of this many operands and a start are exact in every float type.
constexpr int k_max_repeats = 16;

enum class ReduceForm { tensor, linear_to_global, linear_to_cluster };
/// Every legal one, in the order of the tables in kernels/tma_bulk.cu.
std::vector<Reduction> reductions(ReduceForm form);

/// Combines each element of `operands` into that of `target`.
void model_reduce(const Reduction& reduction, ByteView operands, std::uint8_t* target);

/// Elements whose results are exact whatever the order, and that reach each branch of inc and dec.
void fill_operands(const Reduction& reduction, Random& random, std::span<std::uint8_t> bytes);

}  // namespace cumatrix::suite::tma
