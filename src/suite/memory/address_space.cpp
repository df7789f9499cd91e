#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "suite/memory/checks.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

struct AddressSpace {
  std::size_t total = 0;  ///< In ranges of at least the unit.
  std::size_t largest = 0;
};

/// Takes all that it can, and gives it back. The largest range alone would hide a leak from a smaller
/// gap. What is left in gaps below `unit` keeps the process's own allocations working meanwhile.
AddressSpace measure_address_space(Context& context, std::size_t unit) {
  Resources taken(context);
  AddressSpace space;
  for (std::size_t size = std::size_t{1} << 46; size >= unit; size /= 2) {
    CUdeviceptr address = 0;
    // Hosts with five levels of page tables have more than is worth counting.
    while (space.total < std::size_t{1} << 49 &&
           driver().mem_address_reserve.attempt(&address, size, 0, 0, 0) == CUDA_SUCCESS) {
      taken.defer(driver().mem_address_free, address, size);
      space.total += size;
      space.largest = std::max(space.largest, size);
    }
  }
  return space;
}

/// Makes and destroys what takes address space. An uncapped pool takes about twice the device's memory.
void churn_address_space(Context& context, std::size_t range, bool capped, bool free_pending) {
  Resources resources(context);
  resources.reserve(range);
  CUmemPoolProps properties = pool_properties();
  if (capped && driver().cuda_version() >= 12030) properties.maxSize = 64 * k_mib;
  const CUmemoryPool pool = resources.pool(properties);
  CUdeviceptr address = 0;
  driver().mem_alloc_from_pool_async(&address, k_mib, pool, context.stream());
  driver().mem_free_async(address, context.stream());
  if (!free_pending) driver().stream_synchronize(context.stream());
}

}  // namespace

void check_address_space(Context& context) {
  const std::size_t memory = context.gpu().machine().memory;
  const std::size_t unit = std::bit_floor(memory) / 2;
  {
    // The device's own pool keeps its range for good, so it is there before the first measurement.
    Resources resources(context);
    resources.allocate(MemoryKind::pool, 1);
  }

  const AddressSpace before = measure_address_space(context, unit);
  for (const bool capped : {false, true}) {
    for (const bool free_pending : {false, true}) {
      churn_address_space(context, 4 * unit, capped, free_pending);
      context.count(1);
    }
  }
  driver().stream_synchronize(context.stream());
  const AddressSpace after = measure_address_space(context, unit);
  context.figure("free address space", static_cast<double>(after.total) / k_gib, "GiB");

  // Host allocations come and go, and each may split a range.
  const std::size_t slack = 3 * unit;
  const std::size_t lost = before.total > after.total + slack ? before.total - after.total : 0;
  context.expect_equal(0, static_cast<std::int64_t>(lost / k_gib),
                       "the address space lost to four pools and ranges, in GiB,");

  const std::size_t free = free_memory();
  expect(after.total >= free,
         fmt::format("{} GiB of memory are free, but only {} GiB of address space, at most {} GiB in a range",
                     free / k_gib, after.total / k_gib, after.largest / k_gib));
}

}  // namespace cumatrix::suite
