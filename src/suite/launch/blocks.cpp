#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "suite/buffer.hpp"
#include "suite/launch/arithmetic_model.hpp"
#include "suite/launch/checks.hpp"
#include "suite/launch/launch_model.hpp"
#include "suite/launch/launcher.hpp"
#include "suite/resources.hpp"
#include "suite/stack/capabilities.hpp"

// What the threads and blocks of one launch do.
namespace cumatrix::suite {
namespace {

constexpr std::uint64_t k_poison_word = 0x0101010101010101ULL * k_poison;
constexpr unsigned k_plain_shared_limit = 48 * k_kib;

/// Looks at the blocks from `first_x` on. The last word counts threads that should not exist.
void expect_every_thread(Context& context, Launcher launcher, const Shape& shape, unsigned first_x = 0) {
  WideWords expected = model_marks(shape, first_x);
  const std::uint64_t count = expected.size();
  const std::uint64_t first = thread_count(shape) - count;
  expected.push_back(0);
  for (std::uint64_t& mark : expected) mark += k_poison_word;

  const Buffer marks(context, bytes_of(expected).size());
  const CUdeviceptr address = marks.address();
  launch_by(context, launcher,
            {context.kernel("launch", "mark_threads"), shape, pointers_to(address, first, count)});
  marks.expect(bytes_of(expected), "the marks, 8 bytes a thread");
}

void expect_shape_refused(Context& context, Launcher launcher, const Shape& shape) {
  const Buffer marks(context, sizeof(std::uint64_t));
  const CUdeviceptr address = marks.address();
  const std::uint64_t none = 0;
  const Launch launch{context.kernel("launch", "mark_threads"), shape, pointers_to(address, none, none)};
  expect_result(CUDA_ERROR_INVALID_VALUE, try_launch(context, launcher, launch), "the launch");
  marks.expect(Bytes(marks.size(), k_poison), "the output of a launch that was refused");
}

void check_one_shared_size(Context& context, Case& current, Launcher launcher, unsigned size,
                           unsigned limit) {
  const unsigned threads = current.random.pick({33U, 100U, 256U, 1024U});
  current.description =
      fmt::format("{} bytes by {} with a limit of {}, {} threads", size, name_of(launcher), limit, threads);
  current.size = size;
  const CUfunction kernel = context.kernel("launch", "reverse_in_shared");
  driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                              static_cast<int>(limit));

  const Bytes input = current.random.bytes(size);
  const Buffer in(context, input);
  const Buffer out(context, size);
  const Buffer given(context, sizeof(std::uint32_t));
  const std::array addresses{out.address(), given.address(), in.address()};
  const Launch launch{kernel,
                      {.block = {threads}, .shared = size},
                      pointers_to(addresses[0], addresses[1], addresses[2], size)};
  if (size > limit) {
    expect_result(CUDA_ERROR_INVALID_VALUE, try_launch(context, launcher, launch), "the launch");
    return;
  }
  launch_by(context, launcher, launch);
  given.expect(bytes_of(Words{size}), "the size that the kernel saw");
  out.expect(Bytes(input.rbegin(), input.rend()), "the reversed bytes");
}

}  // namespace

void check_shapes(Context& context) {
  require_capabilities(context);
  const std::vector<Shape> edges = edge_shapes();
  const std::size_t ways = k_general_launchers.size();
  context.for_cases((edges.size() + 48) * ways, [&](Case& current) {
    const std::size_t turn = current.index / ways;
    const Launcher launcher = k_general_launchers[current.index % ways];
    const Shape shape = turn < edges.size() ? edges[turn] : random_shape(current.random);
    current.description = fmt::format("{} by {}", describe(shape), name_of(launcher));
    current.size = thread_count(shape);
    expect_every_thread(context, launcher, shape);
  });

  // The widest grid takes seconds, so only --thorough goes that far.
  const unsigned width = context.options().thorough ? 0x7FFFFFFF : (1U << 20) + 1;
  context.for_cases(1, [&](Case& current) {
    const Shape shape{.grid = {width}};
    current.description = "the last blocks of " + describe(shape);
    expect_every_thread(context, Launcher::plain, shape, width - 100);
  });

  for (const Launcher launcher : {Launcher::plain, Launcher::extended}) {
    for (const Shape& shape : illegal_shapes()) {
      context.for_cases(1, [&](Case& current) {
        current.description = fmt::format("{} by {}", describe(shape), name_of(launcher));
        expect_shape_refused(context, launcher, shape);
      });
    }
  }
}

void check_shared_memory(Context& context) {
  require_capabilities(context);
  const auto most = static_cast<unsigned>(
      driver().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, k_device));
  const auto run = [&](Launcher launcher, unsigned size, unsigned limit) {
    context.for_cases(1,
                      [&](Case& current) { check_one_shared_size(context, current, launcher, size, limit); });
  };
  for (const Launcher launcher : k_general_launchers) {
    for (const unsigned size :
         {0U, 1U, 1 + context.random().below(k_plain_shared_limit), k_plain_shared_limit}) {
      run(launcher, size, k_plain_shared_limit);
    }
    for (const unsigned size :
         {k_plain_shared_limit + 1, most - context.random().below(most - k_plain_shared_limit), most}) {
      run(launcher, size, most);
    }
    if (launcher == Launcher::graph_node) continue;
    run(launcher, k_plain_shared_limit + 1, k_plain_shared_limit);
    run(launcher, most + 1, most);
  }
  expect_result(CUDA_ERROR_INVALID_VALUE,
                driver().func_set_attribute.attempt(context.kernel("launch", "reverse_in_shared"),
                                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                    static_cast<int>(most) + 1),
                "opting in to a byte more than the device has");
}

void check_warps(Context& context) {
  require_capabilities(context);
  constexpr std::array k_sizes{1U, 2U, 31U, 32U, 33U, 63U, 64U, 1023U, 1024U};
  context.for_cases(k_sizes.size() + 8, [&](Case& current) {
    const unsigned threads =
        current.index < k_sizes.size() ? k_sizes[current.index] : 1 + current.random.below(300);
    current.description = fmt::format("a block of {} threads", threads);
    current.size = threads;
    Words values(threads);
    for (std::uint32_t& value : values) value = static_cast<std::uint32_t>(current.random.next());
    const Words expected = model_warps(values);
    const Buffer in(context, bytes_of(values));
    const Buffer out(context, bytes_of(expected).size());
    context.launch(context.kernel("launch", "warp_operations"), {.block = {threads}}, out.address(),
                   in.address(), threads);
    out.expect(bytes_of(expected), "the results, 32 bytes a thread");
  });
}

void check_arithmetic(Context& context) {
  constexpr unsigned k_count = 8192;
  context.for_cases(1, [&](Case& current) {
    current.description =
        "fused multiply-add, product, quotient and root in each precision, then conversions";
    std::vector<ArithmeticOperands> operands(k_count);
    std::vector<ArithmeticResults> expected;
    for (ArithmeticOperands& one : operands) {
      one = random_operands(current.random);
      expected.push_back(model_arithmetic(one));
    }
    const Buffer in(context, bytes_of(operands));
    const Buffer out(context, bytes_of(expected).size());
    context.launch(context.kernel("launch", "calculate"), {.grid = {k_count / 256}, .block = {256}},
                   out.address(), in.address(), k_count);

    const Bytes actual = out.read();
    const ByteView wanted = bytes_of(expected);
    const auto first_wrong = static_cast<std::size_t>(
        std::mismatch(actual.begin(), actual.end(), wanted.begin()).first - actual.begin());
    const std::size_t index = first_wrong / sizeof(ArithmeticResults) % k_count;
    context.expect_bytes(
        wanted.subspan(index * sizeof(ArithmeticResults), sizeof(ArithmeticResults)),
        ByteView(actual).subspan(index * sizeof(ArithmeticResults), sizeof(ArithmeticResults)),
        fmt::format("the results for {:a} and {:a}", fmt::join(operands[index].wide, " "),
                    fmt::join(operands[index].narrow, " ")));
    context.count(k_count - 1);
  });
}

void check_faults(Context& context) {
  auto trap = context.in_child("trap");
  context.expect_equal(CUDA_ERROR_LAUNCH_FAILED, std::stoi(trap.get()), "the error of a trap");
  auto address = context.in_child("address");
  context.expect_equal(CUDA_ERROR_ILLEGAL_ADDRESS, std::stoi(address.get()),
                       "the error of a store to no memory");
  context.count(2);
}

std::string provoke_fault(Context& context, const std::string& argument) {
  if (argument == "trap") {
    context.launch(context.kernel("launch", "raise_trap"), {});
  } else {
    context.launch(context.kernel("launch", "advance"), {}, CUdeviceptr{8}, std::uint64_t{0});
  }
  const CUresult fault = driver().stream_synchronize.attempt(context.stream());
  expect_result(fault, driver().ctx_synchronize.attempt(), "the next call after a fault");
  return std::to_string(fault);
}

}  // namespace cumatrix::suite
