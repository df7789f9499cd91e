// Whatever takes device memory gives it back.

#include <fmt/format.h>

#include <functional>

#include "suite/memory/arrays.hpp"
#include "suite/memory/checks.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

using TakeMemory = std::function<void(Resources&, std::size_t size)>;

/// Other jobs take and free memory too, so only a round counts in which the free memory moved by just our
/// size. False if the driver's count never moved at all.
bool expect_memory_back(Context& context, std::string_view what, std::size_t size, const TakeMemory& take) {
  constexpr int k_rounds = 16;
  constexpr int k_losses_that_tell = 3;
  const auto same = [size](std::size_t a, std::size_t b) {
    return std::max(a, b) - std::min(a, b) <= size / 16;
  };
  int losses = 0;
  int still = 0;
  for (int round = 0; round < k_rounds && still < k_losses_that_tell; ++round) {
    const std::size_t before = free_memory();
    if (before < 4 * size) break;
    std::size_t held = 0;
    {
      Resources resources(context);
      take(resources, size);
      held = free_memory();
    }
    const std::size_t after = free_memory();
    still += before == held && held == after;
    if (!same(before, held + size)) continue;
    if (same(after, before)) {
      context.expect_equal(0, losses / k_losses_that_tell, "the number of leaks");
      return true;
    }
    losses += same(after, held);
    expect(losses < k_losses_that_tell,
           fmt::format("the {} MiB of {} stay taken each time that they are freed", size / k_mib, what));
  }
  context.note(std::string(what), "no verdict: the free memory did not move by its size alone");
  return still < k_losses_that_tell;
}

ArraySpec plane_of(std::size_t size) {
  return {.layout = ArrayLayout::plane, .extents = {16 * k_kib, size / (16 * k_kib), 1}};
}

std::string ptx_holding(std::size_t size) {
  return fmt::format(
      ".version 7.0\n.target sm_70\n.address_size 64\n.visible .global .align 4 .b8 block[{}];\n", size);
}

void take_by_module(Resources& resources, std::size_t size) {
  CUdeviceptr address = 0;
  driver().module_get_global(&address, nullptr, resources.module(ptx_holding(size).c_str()), "block");
}

void take_by_library(Resources& resources, std::size_t size) {
  CUlibrary library = nullptr;
  driver().library_load_data(&library, ptx_holding(size).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  resources.defer(driver().library_unload, library);
  CUdeviceptr address = 0;
  driver().library_get_global(&address, nullptr, library, "block");
}

}  // namespace

void check_leaks(Context& context) {
  const Machine& machine = context.gpu().machine();
  const auto check = [&](std::string_view what, std::size_t mib, const TakeMemory& take,
                         bool must_count = false) {
    context.for_cases(1, [&](Case& current) {
      current.description = fmt::format("{} MiB of {}", mib, what);
      expect(expect_memory_back(context, what, mib * k_mib, take) || !must_count,
             "cuMemGetInfo does not count them");
    });
  };
  const auto of_kind = [](MemoryKind kind) {
    return [kind](Resources& resources, std::size_t size) { resources.allocate(kind, size); };
  };
  // Windows commits memory when it is first used.
  check("device memory", 130, of_kind(MemoryKind::device),
        machine.os == Os::linux && !machine.wsl && machine.partition != "vgpu");
  if (has_memory(MemoryKind::mapped)) check("mapped memory", 146, of_kind(MemoryKind::mapped));
  check("an array", 80,
        [](Resources& resources, std::size_t size) { make_array(resources, plane_of(size)); });
  check("a mipmap", 112,
        [](Resources& resources, std::size_t size) { make_mipmap(resources, plane_of(size), 1); });
  check("a module's variable", 44, take_by_module);
  check("a library's variable", 44, take_by_library);
  if (!has_memory(MemoryKind::pool)) return;
  check("a pool", 96, [&](Resources& resources, std::size_t size) {
    const CUmemoryPool pool = resources.pool(pool_properties());
    cuuint64_t threshold = UINT64_MAX;
    driver().mem_pool_set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    CUdeviceptr address = 0;
    driver().mem_alloc_from_pool_async(&address, size, pool, context.stream());
    driver().mem_free_async(address, context.stream());
    driver().stream_synchronize(context.stream());
  });
}

}  // namespace cumatrix::suite
