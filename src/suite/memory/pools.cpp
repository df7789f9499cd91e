#include <fmt/format.h>

#include <array>
#include <vector>

#include "suite/launch/gate.hpp"
#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

constexpr int k_first_capped_pools = 12030;
constexpr std::size_t k_pool_cap = 64 * k_mib;

std::int64_t pool_counter(CUmemoryPool pool, CUmemPool_attribute which) {
  cuuint64_t value = 0;
  driver().mem_pool_get_attribute(pool, which, &value);
  return static_cast<std::int64_t>(value);
}

void set_release_threshold(CUmemoryPool pool, cuuint64_t bytes) {
  driver().mem_pool_set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
}

/// A null `pool` is the device's own.
Region take_from(CUmemoryPool pool, std::size_t size, CUstream stream) {
  Region region{.kind = MemoryKind::pool, .size = size};
  if (pool) {
    driver().mem_alloc_from_pool_async(&region.address, size, pool, stream);
  } else {
    driver().mem_alloc_async(&region.address, size, stream);
  }
  return region;
}

/// One stream frees a block that it has yet to read. Another then takes a block and writes to it at
/// once: the pool must give it other memory, or make it wait.
void check_reuse(Context& context, CUmemoryPool pool, std::string_view name, std::uint64_t cases) {
  Resources resources(context);
  Gate gate(context, resources);
  const CUstream first = resources.stream();
  const CUstream second = resources.stream();
  const CUevent freed = resources.event();
  context.for_cases(cases, [&](Case& current) {
    const std::size_t size = 1 + current.random.below(64 * k_kib);
    const bool ordered = current.index % 2 == 1;
    const std::uint64_t seed = current.random.next();
    current.description = fmt::format("{} bytes of {}, freed on one stream and taken on another {}", size,
                                      name, ordered ? "that waits for it" : "meanwhile");
    current.size = size;
    const Buffer kept_first(context, size);
    const Buffer kept_second(context, size);

    const Region early = take_from(pool, size, first);
    write_pattern(context, early, seed, first);
    context.wait(first);
    const Gate::Closed closed = gate.close(first);
    step_bytes(context, region_of(kept_first), early, 1, first);
    driver().mem_free_async(early.address, first);
    if (ordered) {
      driver().event_record(freed, first);
      driver().stream_wait_event(second, freed, 0);
    }
    const Region late = take_from(pool, size, second);
    write_pattern(context, late, seed + 1, second);
    step_bytes(context, region_of(kept_second), late, 2, second);
    driver().mem_free_async(late.address, second);
    closed.open();

    context.wait(first);
    context.wait(second);
    kept_first.expect(model_step(model_pattern(seed, size), 1), "what the first stream read");
    kept_second.expect(model_step(model_pattern(seed + 1, size), 2), "what the second stream read");
  });
}

/// A pool gives memory back when a stream is synchronised, and not when one is only queried.
void let_pools_release(Context& context) {
  context.wait();
  driver().stream_synchronize(context.stream());
}

void check_counters(Context& context, CUmemoryPool pool) {
  context.for_cases(1, [&](Case& current) {
    current.description = "a pool's counters, threshold and trimming";
    const auto used = [&] { return pool_counter(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT); };
    const auto reserved = [&] { return pool_counter(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT); };
    context.expect_equal(k_gib, pool_counter(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD),
                         "the release threshold");

    std::vector<Region> regions;
    std::int64_t total = 0;
    for (int i = 0; i < 4; ++i) {
      regions.push_back(take_from(pool, (1 + current.random.below(1024)) * k_kib, context.stream()));
      total += static_cast<std::int64_t>(regions.back().size);
      context.expect_equal(total, used(), "the memory in use");
    }
    write_pattern(context, regions.back(), current.index);
    context.wait();
    driver().mem_pool_trim_to(pool, 0);
    expect_pattern(context, regions.back(), current.index, "a live block after a trim");

    for (const Region& region : regions) driver().mem_free_async(region.address, context.stream());
    let_pools_release(context);
    context.expect_equal(0, used(), "the memory in use after all is freed");
    expect(pool_counter(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) >= total,
           "the high-water mark is below what was in use");
    expect(reserved() >= total,
           fmt::format("the pool kept {} bytes of {}, although below its threshold", reserved(), total));
    driver().mem_pool_trim_to(pool, 0);
    context.expect_equal(0, reserved(), "what an empty pool holds after a trim");

    set_release_threshold(pool, 0);
    Resources resources(context);
    const CUevent freed = resources.event();
    for (const std::string_view what : {"stream", "event", "context"}) {
      driver().mem_free_async(take_from(pool, k_mib, context.stream()).address, context.stream());
      driver().event_record(freed, context.stream());
      context.wait();
      if (what == "stream") driver().stream_synchronize(context.stream());
      if (what == "event") driver().event_synchronize(freed);
      if (what == "context") driver().ctx_synchronize();
      context.expect_equal(
          0, reserved(),
          fmt::format("what an empty pool with a threshold of 0 holds after its {} is synchronised", what));
    }
  });
}

void check_cap(Context& context, CUmemoryPool pool) {
  context.for_cases(1, [&](Case& current) {
    current.description = fmt::format("a pool capped at {} bytes", k_pool_cap);
    for (const std::size_t size : {k_pool_cap * 3 / 4, k_pool_cap * 7 / 4}) {
      CUdeviceptr address = 0;
      const CUresult result =
          driver().mem_alloc_from_pool_async.attempt(&address, size, pool, context.stream());
      if (result == CUDA_SUCCESS) driver().mem_free_async(address, context.stream());
      expect_result(size < k_pool_cap ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY, result,
                    fmt::format("asking for {}", size));
      let_pools_release(context);
    }
    // The cap is on all its blocks together, and a block that is freed makes room.
    constexpr std::size_t k_size = k_pool_cap / 2;
    const std::array halves{take_from(pool, k_size, context.stream()),
                            take_from(pool, k_size, context.stream())};
    CUdeviceptr third = 0;
    const CUresult result =
        driver().mem_alloc_from_pool_async.attempt(&third, k_size, pool, context.stream());
    if (result == CUDA_SUCCESS) driver().mem_free_async(third, context.stream());
    for (const Region& half : halves) driver().mem_free_async(half.address, context.stream());
    expect_result(CUDA_ERROR_OUT_OF_MEMORY, result, "asking for a third half of the cap");
    driver().mem_free_async(take_from(pool, k_size, context.stream()).address, context.stream());
    let_pools_release(context);
  });
}

}  // namespace

void check_pools(Context& context) {
  require_capabilities(context);
  Resources resources(context);
  CUmemoryPool own = nullptr;
  driver().device_get_default_mem_pool(&own, k_device);
  // With a threshold of 0, each synchronisation would unmap the pool's memory.
  set_release_threshold(own, k_gib);
  check_allocations_of(context, MemoryKind::pool);
  check_copies_with(context, MemoryKind::pool);
  check_reuse(context, nullptr, "the device's pool", 4);
  set_release_threshold(own, 0);

  const bool capped = driver().cuda_version() >= k_first_capped_pools;
  CUmemPoolProps properties = pool_properties();
  properties.maxSize = capped ? k_pool_cap : 0;
  const CUmemoryPool pool = resources.pool(properties);
  set_release_threshold(pool, k_gib);
  check_reuse(context, pool, "a new pool", 4);
  check_counters(context, pool);
  if (capped) check_cap(context, pool);
}

void check_host_pools(Context& context) {
  require_capabilities(context);
  Resources resources(context);
  const CUmemoryPool host = resources.pool({.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = {CU_MEM_LOCATION_TYPE_HOST, 0},
                                            .maxSize = k_pool_cap});
  const CUmemAccessDesc access{k_on_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const auto expect_access = [&](CUmemAccess_flags expected, std::string_view when) {
    CUmemLocation device = k_on_device;
    auto found = CU_MEM_ACCESS_FLAGS_PROT_READ;
    driver().mem_pool_get_access(&found, host, &device);
    expect(found == expected,
           fmt::format("{}, the GPU's access to a host pool is {}", when, static_cast<int>(found)));
  };
  expect_access(CU_MEM_ACCESS_FLAGS_PROT_NONE, "before it is granted");
  driver().mem_pool_set_access(host, &access, 1);
  expect_access(access.flags, "once granted");
  const CUmemAccessDesc none{k_on_device, CU_MEM_ACCESS_FLAGS_PROT_NONE};
  driver().mem_pool_set_access(host, &none, 1);
  expect_access(none.flags, "once taken back");
  driver().mem_pool_set_access(host, &access, 1);
  CUmemLocation place = k_on_device;
  CUmemoryPool pinned = nullptr;
  CUmemoryPool other = nullptr;
  driver().mem_get_mem_pool(&pinned, &place, CU_MEM_ALLOCATION_TYPE_PINNED);
  driver().mem_get_mem_pool(&other, &place, CU_MEM_ALLOCATION_TYPE_MANAGED);
  expect(other != pinned, "the device's current pool of managed memory is its ordinary one");
  place = {CU_MEM_LOCATION_TYPE_HOST, 0};
  driver().mem_get_mem_pool(&other, &place, CU_MEM_ALLOCATION_TYPE_PINNED);
  expect(other != pinned, "the host's current pool is the device's");
  const CUmemoryPool managed =
      resources.pool({.allocType = CU_MEM_ALLOCATION_TYPE_MANAGED, .location = k_on_device});

  for (const CUmemoryPool pool : {host, managed}) {
    const std::string_view name = pool == host ? "a host pool" : "a managed pool";
    set_release_threshold(pool, k_gib);
    check_reuse(context, pool, name, 2);
    context.for_cases(1, [&](Case& current) {
      current.description = fmt::format("the host reading {}", name);
      Resources block(context);
      Region region = take_from(pool, 1 + current.random.below(64 * k_kib), context.stream());
      block.defer(driver().mem_free_async, region.address, context.stream());
      region.host = reinterpret_cast<std::uint8_t*>(region.address);
      const std::uint64_t seed = current.random.next();
      write_pattern(context, region, seed);
      expect_pattern(context, region, seed, "what a kernel wrote");
    });
  }
  context.wait();
}

}  // namespace cumatrix::suite
