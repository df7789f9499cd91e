// Checks of the linear copies, which need no map.

#include <fmt/format.h>

#include <algorithm>

#include "suite/buffer.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/tma/checks.hpp"
#include "suite/tma/reduce_model.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::string_view k_bulk_unit = "tma_bulk";
constexpr std::uint32_t k_largest_piece = 8192;

/// Every size of copy is a multiple of 16 bytes.
std::uint32_t random_piece(Random& random) {
  return 16 * random.between(1, random.pick({4, 64, static_cast<int>(k_largest_piece / 16)}));
}

void try_pipeline(Context& context, CUfunction kernel, Case& one) {
  constexpr std::array k_modes{"bulk load", "bulk store", "bulk load and store"};
  const auto mode = static_cast<std::uint32_t>(one.index % k_modes.size());
  const std::uint32_t piece = random_piece(one.random);
  const std::uint32_t pieces = one.random.between(1, 13);
  const std::uint32_t stages = one.random.between(1, 4);
  const std::uint32_t from = 16 * one.random.below(16);
  const std::uint32_t to = 16 * one.random.below(16);
  one.size = piece * pieces;
  one.description = fmt::format("{} of {} x {} bytes through {} stages, from offset {} to offset {}",
                                k_modes[mode], pieces, piece, stages, from, to);

  const Bytes data = one.random.bytes(from + one.size);
  const Buffer source(context, data);
  const Buffer target(context, to + one.size);
  context.launch(kernel, {.block = {128}, .shared = stages * piece}, CUdeviceptr{source.address() + from},
                 CUdeviceptr{target.address() + to}, piece, pieces, stages, mode);
  Bytes expected(to, k_poison);
  expected.insert(expected.end(), data.begin() + from, data.end());
  target.expect(expected, "the target");
}

/// Each block of a cluster sends a piece to the next. A `reduction` has the number `form`; without, it is a
/// copy.
void try_exchange(Context& context, CUfunction kernel, Case& one, int form, const Reduction* reduction) {
  const unsigned blocks =
      std::min(one.random.pick({2U, 3U, 4U, 8U}),
               portable_cluster_size(context, kernel, {.block = {128}, .shared = 2 * k_largest_piece}));
  const std::uint32_t piece = random_piece(one.random);
  one.size = blocks * piece;
  one.description = fmt::format(
      "{} of {} bytes to the next of {} blocks",
      reduction ? fmt::format("{}.{}", name_of(reduction->action), name_of(reduction->type)) : "copy", piece,
      blocks);
  Bytes sent(one.size);
  Bytes held(one.size);
  fill_operands(reduction ? *reduction : Reduction{}, one.random, sent);
  fill_operands(reduction ? *reduction : Reduction{}, one.random, held);
  const Buffer source(context, sent);
  const Buffer target(context, held);
  context.launch(kernel, {.grid = {blocks}, .block = {128}, .shared = 2 * piece, .cluster = blocks},
                 source.address(), target.address(), piece, form);

  std::rotate(sent.begin(), sent.end() - piece, sent.end());
  if (reduction) model_reduce(*reduction, sent, held.data());
  target.expect(reduction ? held : sent, "the blocks' shared memory, one after another");
}

void try_reduce_to_global(Context& context, CUfunction kernel, Case& one, int form,
                          const Reduction& reduction) {
  const unsigned blocks = one.random.between(2, k_max_repeats);
  const std::uint32_t piece = random_piece(one.random);
  one.size = blocks * piece;
  one.description = fmt::format("{}.{} of {} bytes by {} blocks to global memory", name_of(reduction.action),
                                name_of(reduction.type), piece, blocks);
  Bytes operands(one.size);
  Bytes held(piece);
  fill_operands(reduction, one.random, operands);
  fill_operands(reduction, one.random, held);
  // Only with one operand for all do inc and dec give the same in any order.
  if (reduction.action == Action::inc || reduction.action == Action::dec) {
    for (std::size_t at = piece; at < operands.size(); ++at) operands[at] = operands[at - piece];
  }
  const Buffer source(context, operands);
  const Buffer target(context, held);
  context.launch(kernel, {.grid = {blocks}, .block = {128}, .shared = piece}, source.address(),
                 target.address(), piece, form);
  for (ByteView rest = operands; !rest.empty(); rest = rest.subspan(piece)) {
    model_reduce(reduction, rest.first(piece), held.data());
  }
  target.expect(held, "the target");
}

}  // namespace

void check_bulk(Context& context) {
  CUfunction pipeline = context.kernel(k_bulk_unit, "bulk_pipeline");
  CUfunction exchange = context.kernel(k_bulk_unit, "bulk_exchange");
  context.for_cases(48, [&](Case& one) { try_pipeline(context, pipeline, one); });
  context.for_cases(12, [&](Case& one) { try_exchange(context, exchange, one, -1, nullptr); });
}

void check_linear_reductions(Context& context) {
  CUfunction to_global = context.kernel(k_bulk_unit, "bulk_reduce");
  CUfunction exchange = context.kernel(k_bulk_unit, "bulk_exchange");
  const std::vector<Reduction> global_forms = reductions(ReduceForm::linear_to_global);
  context.for_cases(global_forms.size(), [&](Case& one) {
    const int form = static_cast<int>(one.index % global_forms.size());
    try_reduce_to_global(context, to_global, one, form, global_forms[form]);
  });
  const std::vector<Reduction> cluster_forms = reductions(ReduceForm::linear_to_cluster);
  context.for_cases(cluster_forms.size(), [&](Case& one) {
    const int form = static_cast<int>(one.index % cluster_forms.size());
    try_exchange(context, exchange, one, form, &cluster_forms[form]);
  });
}

}  // namespace cumatrix::suite::tma
