#include <fmt/format.h>

#include <cstring>
#include <span>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {

void check_access(Context& context) {
  require_capabilities(context);
  Region table;
  driver().module_get_global(&table.address, &table.size, context.module("memory"), "constant_table");
  context.expect_equal(k_space_input_size, table.size, "the size of constant_table");

  context.for_cases(8, [&](Case& current) {
    const std::uint32_t shift = current.random.below(256);
    current.description = fmt::format(
        "elements of 16, 8, 4, 2 and 1 bytes through global, shared, local and constant "
        "memory, turned by {}",
        shift);
    const Bytes input = current.random.bytes(k_space_input_size);
    const Bytes constants = current.random.bytes(k_space_input_size);
    const Bytes expected = model_spaces(input, constants, shift);
    const Buffer in(context, input);
    const Buffer out(context, expected.size());
    upload(context, table, constants);
    context.launch(context.kernel("memory", "load_and_store"), {.block = {256}}, out.address(), in.address(),
                   shift);
    out.expect(expected, "the output");
  });
}

void check_atomics(Context& context) {
  context.for_cases(8, [&](Case& current) {
    const unsigned blocks = 1 + current.random.below(24);
    const unsigned threads = 32 * (1 + current.random.below(8));
    current.description = fmt::format("{} blocks of {} threads", blocks, threads);
    current.size = blocks * threads;

    // Among so many random values every bit would be both set and clear, so some bits are held.
    const auto set = static_cast<std::uint32_t>(current.random.next() & current.random.next());
    const auto kept = static_cast<std::uint32_t>(current.random.next() | current.random.next());
    std::vector<std::uint32_t> values(current.size);
    for (std::uint32_t& value : values)
      value = (static_cast<std::uint32_t>(current.random.next()) & kept) | set;

    std::vector<Totals> expected(2, model_totals(values));
    for (std::span rest(values); !rest.empty(); rest = rest.subspan(threads))
      expected.push_back(model_totals(rest.first(threads)));

    std::vector<Totals> totals(expected.size());
    const Buffer in(context, bytes_of(values));
    const Buffer out(context, bytes_of(totals));
    context.launch(context.kernel("memory", "accumulate"), {.grid = {blocks}, .block = {threads}},
                   out.address(), in.address());
    std::memcpy(static_cast<void*>(totals.data()), out.read().data(), out.size());
    for (Totals& one : totals) one.settle();
    context.expect_bytes(
        bytes_of(expected), bytes_of(totals),
        fmt::format("the totals, {} bytes each, of the device, the system and each block", sizeof(Totals)));
  });
}

void check_async_copies(Context& context) {
  context.for_cases(4, [&](Case& current) {
    current.description = "cp.async of 4, 8, 16 and part of 16 bytes";
    const Bytes input = current.random.bytes(k_async_copy_size);
    const std::uint32_t background = 1 + current.random.below(255);
    const Buffer in(context, input);
    const Buffer out(context, input.size());
    context.launch(context.kernel("memory_async", "copy_async"), {.block = {128}}, out.address(),
                   in.address(), background);
    out.expect(model_async_copy(input, static_cast<std::uint8_t>(background)), "shared memory");
  });
}

void check_copy_bandwidth(Context& context) {
  constexpr std::size_t k_sample = 64 * k_kib;
  constexpr unsigned k_threads = 256;
  constexpr int k_repeats = 5;
  Resources resources(context);
  // Far beyond any L2 cache, and long enough that the launch does not count.
  const Region both = allocate_what_fits(resources, {2 * k_gib, k_gib / 2, 32 * k_mib});
  const std::size_t size = both.size / 2;
  const Region from = both.part(0, size);
  const Region to = both.part(size, size);
  const std::uint64_t seed = context.random().next();
  write_pattern(context, from, seed);

  const double by_driver = context.time(
      k_repeats, [&] { driver().memcpy_dtod_async(to.address, from.address, size, context.stream()); });
  poison(context, to);
  const std::uint64_t vectors = size / 16;
  const CUfunction copy = context.kernel("memory", "copy_vectors");
  const Shape shape{.grid = {static_cast<unsigned>(vectors / k_threads)}, .block = {k_threads}};
  const double by_kernel =
      context.time(k_repeats, [&] { context.launch(copy, shape, to.address, from.address, vectors); });

  expect_pattern(context, to.part(0, k_sample), seed, "the start of the copy");
  for (const std::size_t offset : {std::size_t{context.random().below(size - k_sample)}, size - k_sample}) {
    context.expect_bytes(download(context, from.part(offset, k_sample)),
                         download(context, to.part(offset, k_sample)),
                         fmt::format("the copy from byte {}", offset));
  }
  context.count(1);

  const double gigabytes = 2.0 * static_cast<double>(size) / 1e9;
  context.figure("driver copy", gigabytes / by_driver, "GB/s");
  context.figure("kernel copy", gigabytes / by_kernel, "GB/s");
  context.figure("kernel copy against the driver's", 100 * by_driver / by_kernel, "%");
}

}  // namespace cumatrix::suite
