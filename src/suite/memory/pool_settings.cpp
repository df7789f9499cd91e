// Random calls on three pools, against a model of what each keeps and counts.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/patterns.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::array k_reuse_policies{CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES,
                                      CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC,
                                      CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES};

template <typename Value = cuuint64_t>
std::int64_t pool_attribute(CUmemoryPool pool, CUmemPool_attribute which) {
  Value value = 77;
  driver().mem_pool_get_attribute(pool, which, &value);
  return static_cast<std::int64_t>(value);
}

struct PoolModel {
  CUmemoryPool handle = nullptr;
  std::array<int, 3> policies{1, 1, 1};
  cuuint64_t threshold = 0;
  std::int64_t used = 0;
  std::int64_t most_used = 0;
  std::int64_t most_held = 0;  ///< As far as it was seen.
};

class PoolBench {
public:
  explicit PoolBench(Context& context) : m_context(context), m_resources(context) {
    driver().device_get_default_mem_pool(&m_pools[0].handle, k_device);
    m_pools[0].used = pool_attribute(m_pools[0].handle, CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
    CUmemPoolProps properties = pool_properties();
    if (driver().cuda_version() >= 12030) properties.maxSize = 256 * k_mib;
    for (const int i : {1, 2}) m_pools[i].handle = m_resources.pool(properties);
    reset_used_mark(m_pools[0]);
    reset_held_mark(m_pools[0]);
    set_threshold(m_pools[0], 0);
    verify();
    for (PoolModel& pool : m_pools) set_threshold(pool, k_gib);
  }
  PoolBench(const PoolBench&) = delete;
  PoolBench& operator=(const PoolBench&) = delete;

  /// Leaves the device's pool as a process finds it.
  ~PoolBench() {
    for (const Block& block : m_blocks) m_driver.mem_free_async.attempt(block.address, m_stream);
    m_driver.stream_synchronize.attempt(m_stream);
    const CUmemoryPool own = m_pools[0].handle;
    m_driver.device_set_mem_pool.attempt(k_device, own);
    int allowed = 1;
    for (const auto policy : k_reuse_policies) m_driver.mem_pool_set_attribute.attempt(own, policy, &allowed);
    cuuint64_t threshold = 0;
    m_driver.mem_pool_set_attribute.attempt(own, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  }

  void take_turn(Case& current) {
    Random& random = current.random;
    const std::size_t chosen = random.below(m_pools.size());
    PoolModel& pool = m_pools[chosen];
    const auto say = [&](std::string_view call) {
      current.description = fmt::format("after {} on pool {}, with pool {} current", call, chosen, m_current);
    };
    switch (random.below(12)) {
      case 0:
        m_current = chosen;
        say("cuDeviceSetMemPool");
        return driver().device_set_mem_pool(k_device, pool.handle);
      case 1: {
        say("setting a reuse policy");
        const std::size_t policy = random.below(3);
        pool.policies[policy] ^= 1;
        return driver().mem_pool_set_attribute(pool.handle, k_reuse_policies[policy], &pool.policies[policy]);
      }
      case 2:
        say("setting the threshold");
        return set_threshold(pool, random.one_in(4) ? UINT64_MAX : k_gib + (random.next() >> 24));
      case 3: say("resetting the high-water mark of what is in use"); return reset_used_mark(pool);
      case 4: say("cuMemAllocFromPoolAsync"); return allocate(random, chosen, true);
      case 5: say("cuMemAllocAsync"); return allocate(random, m_current, false);
      case 6: say("resetting the high-water mark of what is held"); return reset_held_mark(pool);
      case 7: say("a trim"); return driver().mem_pool_trim_to(pool.handle, 0);
      case 8: {
        say("a high-water mark that is not 0");
        cuuint64_t bytes = 1 + random.below(k_mib);
        const auto mark = random.pick({CU_MEMPOOL_ATTR_USED_MEM_HIGH, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH});
        return expect_result(CUDA_ERROR_INVALID_VALUE,
                             driver().mem_pool_set_attribute.attempt(pool.handle, mark, &bytes), "that");
      }
      default: say("a free"); return free_one(random);
    }
  }

  void verify() {
    CUmemoryPool found = nullptr;
    driver().device_get_mem_pool(&found, k_device);
    expect(found == m_pools[m_current].handle, "cuDeviceGetMemPool gives another pool");
    CUmemLocation device = k_on_device;
    if (driver().mem_get_mem_pool) {
      found = nullptr;
      driver().mem_get_mem_pool(&found, &device, CU_MEM_ALLOCATION_TYPE_PINNED);
      expect(found == m_pools[m_current].handle, "cuMemGetMemPool gives another pool");
    }
    driver().device_get_default_mem_pool(&found, k_device);
    expect(found == m_pools[0].handle, "the default pool has changed");
    for (std::size_t i = 0; i < m_pools.size(); ++i) {
      PoolModel& pool = m_pools[i];
      const auto holds = [&](std::int64_t expected, std::int64_t actual, const char* what) {
        m_context.expect_equal(expected, actual, fmt::format("{} of pool {}", what, i));
      };
      for (std::size_t p = 0; p < 3; ++p)
        holds(pool.policies[p], pool_attribute<int>(pool.handle, k_reuse_policies[p]), "a reuse policy");
      holds(static_cast<std::int64_t>(pool.threshold),
            pool_attribute(pool.handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), "the threshold");
      holds(pool.used, pool_attribute(pool.handle, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), "the memory in use");
      holds(pool.most_used, pool_attribute(pool.handle, CU_MEMPOOL_ATTR_USED_MEM_HIGH),
            "the high-water mark");
      const std::int64_t reserved = pool_attribute(pool.handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
      expect(pool.used <= reserved,
             fmt::format("pool {} has {} bytes in use, and holds {}", i, pool.used, reserved));
      pool.most_held = std::max(pool.most_held, reserved);
      holds(pool.most_held, pool_attribute(pool.handle, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH),
            "the high-water mark of what is held");
      CUmemAccess_flags access = CU_MEM_ACCESS_FLAGS_PROT_NONE;
      driver().mem_pool_get_access(&access, pool.handle, &device);
      holds(CU_MEM_ACCESS_FLAGS_PROT_READWRITE, access, "the device's access");
    }
  }

private:
  struct Block {
    CUdeviceptr address = 0;
    std::int64_t size = 0;
    std::size_t pool = 0;
  };

  static void set_threshold(PoolModel& pool, cuuint64_t bytes) {
    pool.threshold = bytes;
    driver().mem_pool_set_attribute(pool.handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
  }

  static void reset_used_mark(PoolModel& pool) {
    cuuint64_t zero = 0;
    driver().mem_pool_set_attribute(pool.handle, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero);
    pool.most_used = pool.used;
  }

  static void reset_held_mark(PoolModel& pool) {
    cuuint64_t zero = 0;
    driver().mem_pool_set_attribute(pool.handle, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &zero);
    pool.most_held = 0;
  }

  void allocate(Random& random, std::size_t from, bool by_name) {
    PoolModel& pool = m_pools[from];
    Block block{.size = random.pick({1, 1024, 1024}) * std::int64_t{random.between(1, 300)}, .pool = from};
    if (by_name) {
      driver().mem_alloc_from_pool_async(&block.address, block.size, pool.handle, m_context.stream());
    } else {
      driver().mem_alloc_async(&block.address, block.size, m_context.stream());
    }
    m_blocks.push_back(block);
    pool.most_used = std::max(pool.most_used, pool.used += block.size);
    m_context.wait();
    CUmemoryPool owner = nullptr;
    driver().pointer_get_attribute(static_cast<void*>(&owner), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                   block.address);
    expect(owner == pool.handle, "the block is from another pool");
  }

  void free_one(Random& random) {
    if (m_blocks.empty()) return;
    std::swap(m_blocks.back(), m_blocks[random.below(m_blocks.size())]);
    const Block block = m_blocks.back();
    m_blocks.pop_back();
    m_pools[block.pool].used -= block.size;
    // Not by cuMemFree, after which driver 580 still counts the block as in use.
    driver().mem_free_async(block.address, m_context.stream());
    m_context.wait();
    driver().stream_synchronize(m_context.stream());
  }

  const Driver& m_driver = driver();
  Context& m_context;
  CUstream m_stream = m_context.stream();
  Resources m_resources;
  std::array<PoolModel, 3> m_pools;
  std::size_t m_current = 0;
  std::vector<Block> m_blocks;
};

void check_partial_trim(Context& context, Case& current) {
  current.description = "a pool that is trimmed in part, and destroyed while it is current";
  CUmemoryPool found = nullptr;
  {
    Resources resources(context);
    const CUmemoryPool pool = resources.pool(pool_properties());
    driver().device_set_mem_pool(k_device, pool);
    cuuint64_t threshold = UINT64_MAX;
    driver().mem_pool_set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    {
      Resources blocks(context);
      for (int left = 6; left > 0; --left) blocks.allocate(MemoryKind::pool, 32 * k_mib);
    }
    driver().stream_synchronize(context.stream());
    // A pool gives back whole parts of 32 MiB, or smaller ones.
    const auto expect_kept = [&](std::int64_t keep, const char* by) {
      const std::int64_t kept = pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
      expect(kept >= keep && kept <= keep + static_cast<std::int64_t>(32 * k_mib),
             fmt::format("by {} it was to keep {} bytes, and kept {}", by, keep, kept));
      return kept;
    };
    threshold = 128 * k_mib;
    driver().mem_pool_set_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    Resources(context).allocate(MemoryKind::pool, 1);
    driver().stream_synchronize(context.stream());
    expect_kept(static_cast<std::int64_t>(threshold), "its threshold");
    const auto keep = static_cast<std::int64_t>(current.random.between(33, 60) * k_mib);
    driver().mem_pool_trim_to(pool, keep);
    const std::int64_t kept = expect_kept(keep, "a trim");
    expect(pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH) >= static_cast<std::int64_t>(192 * k_mib),
           "the high-water mark is below what it held");
    // Each mark is reset by itself.
    cuuint64_t zero = 0;
    std::array marks{CU_MEMPOOL_ATTR_USED_MEM_HIGH, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH};
    if (current.index % 2 == 0) std::ranges::reverse(marks);
    const std::int64_t other = pool_attribute(pool, marks[1]);
    driver().mem_pool_set_attribute(pool, marks[0], &zero);
    context.expect_equal(other, pool_attribute(pool, marks[1]),
                         "one high-water mark after the other's reset");
    driver().mem_pool_set_attribute(pool, marks[1], &zero);
    expect(pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH) <= kept,
           "the high-water mark was not reset");
  }
  CUmemoryPool own = nullptr;
  driver().device_get_default_mem_pool(&own, k_device);
  driver().device_get_mem_pool(&found, k_device);
  expect(found == own, "the default pool is not current again");
}

void check_block_outlives_pool(Context& context, Case& current) {
  current.description = "a block whose pool is destroyed";
  Resources resources(context);
  Region block{.kind = MemoryKind::pool, .size = 1 + current.random.below(64 * k_kib)};
  {
    Resources brief(context);
    const CUmemoryPool pool = brief.pool(pool_properties());
    driver().mem_alloc_from_pool_async(&block.address, block.size, pool, context.stream());
    resources.defer(driver().mem_free_async, block.address, context.stream());
    write_pattern(context, block, context.seed());
  }
  expect_pattern(context, block, context.seed(), "the block");
}

}  // namespace

void check_pool_settings(Context& context) {
  context.for_cases(1, [&](Case& current) {
    PoolBench bench(context);
    for (int turn = 0; turn < 200; ++turn) {
      bench.take_turn(current);
      bench.verify();
    }
    context.count(199);
  });
  context.for_cases(2, [&](Case& current) { check_partial_trim(context, current); });
  context.for_cases(1, [&](Case& current) { check_block_outlives_pool(context, current); });
}

}  // namespace cumatrix::suite
