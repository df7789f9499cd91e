#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "suite/launch/checks.hpp"
#include "suite/launch/gate.hpp"

// A wait for a value holds while its comparison is false, and no longer.
namespace cumatrix::suite {
namespace {

constexpr std::array k_comparisons{"GEQ", "EQ", "AND", "NOR"};

/// On words of the width that `all` fills.
bool compares(unsigned comparison, std::uint64_t word, std::uint64_t awaited, std::uint64_t all) {
  switch (comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ: return ((word - awaited) & all) <= all / 2;
    case CU_STREAM_WAIT_VALUE_EQ: return word == awaited;
    case CU_STREAM_WAIT_VALUE_AND: return (word & awaited) != 0;
    default: return (word | awaited) != all;
  }
}

void check_comparison(Context& context, Case& current, const Region& words, unsigned comparisons) {
  const Driver& cu = driver();
  Random& random = current.random;
  const unsigned bits = current.index % 2 == 0 ? 32 : 64;
  const std::uint64_t all = ~std::uint64_t{0} >> (64 - bits);
  const unsigned comparison = current.index / 2 % comparisons;
  const std::uint64_t awaited = std::clamp<std::uint64_t>(
      random.pick<std::uint64_t>({0, all, all / 2, random.next() & all}), 3, all - 3);
  const auto word_that = [&](bool passes) {
    for (;;) {
      const std::uint64_t step =
          random.one_in(2) ? random.below(9) : std::uint64_t{1} << random.below(bits - 1);
      const std::uint64_t word = random.pick({awaited + step, awaited - step, ~awaited ^ step, step}) & all;
      if (compares(comparison, word, awaited, all) == passes) return word;
    }
  };
  const std::uint64_t passing = word_that(true);
  const std::uint64_t holding = launches_block() ? passing : word_that(false);
  current.description = fmt::format("a wait for {} {:#x} in {} bits, on {:#x} and then {:#x}",
                                    k_comparisons.at(comparison), awaited, bits, holding, passing);
  auto* const word = reinterpret_cast<volatile std::uint64_t*>(words.host);
  word[0] = holding;
  word[1] = 0;
  const CUstream stream = context.stream();
  CUstreamBatchMemOpParams wait{};
  wait.waitValue = {.operation = bits == 32 ? CU_STREAM_MEM_OP_WAIT_VALUE_32 : CU_STREAM_MEM_OP_WAIT_VALUE_64,
                    .address = words.address,
                    .value64 = awaited,
                    .flags = comparison};
  cu.stream_write_value32(stream, words.address + 8, 1, 0);
  if (random.one_in(3)) {
    cu.stream_batch_mem_op(stream, 1, &wait, 0);
  } else {
    bits == 32 ? cu.stream_wait_value32(stream, words.address, awaited, comparison)
               : cu.stream_wait_value64(stream, words.address, awaited, comparison);
  }
  const CUresult queued = cu.stream_write_value32.attempt(stream, words.address + 8, 2, 0);

  const auto comes_to = [&](std::uint64_t stage, std::chrono::microseconds limit) {
    const auto end = std::chrono::steady_clock::now() + limit;
    while (word[1] < stage && std::chrono::steady_clock::now() < end) std::this_thread::yield();
    return word[1] >= stage;
  };
  constexpr std::chrono::seconds k_patience{3};
  comes_to(1, k_patience);
  const bool early = holding != passing && comes_to(2, std::chrono::microseconds(40));
  word[0] = passing;
  const bool ended = comes_to(2, k_patience);
  // A wrong wait is let go too, by a value that it takes.
  for (const std::uint64_t other : {awaited, awaited + 1, ~awaited, all, all / 2, std::uint64_t{0}}) {
    if (!comes_to(2, std::chrono::milliseconds(20))) word[0] = other;
  }
  context.wait();
  expect_result(CUDA_SUCCESS, queued, "the write after it");
  expect(!early, "it ended on the first");
  expect(ended, "it did not end on the second");
}

}  // namespace

void check_value_comparisons(Context& context) {
  Resources resources(context);
  const Region words = resources.allocate(MemoryKind::pinned, 16);
  const bool nor = driver().attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR, k_device) != 0;
  context.for_cases(160, [&](Case& current) { check_comparison(context, current, words, nor ? 4 : 3); });
}

}  // namespace cumatrix::suite
