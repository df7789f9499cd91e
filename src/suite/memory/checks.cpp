#include "suite/memory/checks.hpp"

namespace cumatrix::suite {

std::vector<Check> memory_checks() {
  return {
      {"memory.allocations", check_allocations},
      {"memory.pointers", check_pointers},
      {"memory.large", check_large_allocation},
      {"memory.copies", check_copies},
      {"memory.pitched-copies", check_pitched_copies},
      {"memory.batch-copies", check_batch_copies},
      {"memory.fills", check_fills},
      {"memory.arrays", check_arrays},
      {"memory.textures", check_textures},
      {"memory.surfaces", check_surfaces},
      {"memory.access", check_access},
      {"memory.atomics", check_atomics},
      {"memory.async-copies", check_async_copies},
      {"memory.pools", check_pools},
      {"memory.pool-settings", check_pool_settings},
      {"memory.host-pools", check_host_pools},
      {.id = "memory.address-space", .run = check_address_space, .schedule = Schedule::alone},
      {.id = "memory.leaks", .run = check_leaks, .schedule = Schedule::alone},
      {"memory.mappings", check_mappings},
      {"memory.protection", check_protection, store_to_read_only},
      {"memory.managed", check_managed},
      {"memory.managed-ranges", check_managed_ranges},
      {"memory.sharing", check_sharing, share_memory, Schedule::background},
      {"memory.peers", check_peers},
      {.id = "memory.bandwidth", .run = check_copy_bandwidth, .schedule = Schedule::alone},
  };
}

}  // namespace cumatrix::suite
