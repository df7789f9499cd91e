#include "suite/stack/capabilities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "suite/resources.hpp"
#include "suite/stack/checks.hpp"

namespace cumatrix::suite {
namespace {

bool machine_can_run(const Stack& stack, std::string_view check) {
  const auto& entries = catalogue();
  const auto entry = std::find_if(entries.begin(), entries.end(),
                                  [&](const CatalogueEntry& one) { return one.id == check; });
  if (entry == entries.end()) throw std::logic_error(fmt::format("the catalogue has no {}", check));
  const Needs& needs = entry->needs;
  return stack.declared.sm >= needs.sm && stack.driver_cuda >= needs.driver_cuda &&
         (!needs.excuse || needs.excuse(stack).empty());
}

/// In KiB, by compute capability.
const std::map<int, int> k_most_shared_memory{{70, 96},   {75, 64},   {80, 163}, {86, 99},
                                              {87, 163},  {89, 99},   {90, 227}, {100, 227},
                                              {103, 227}, {110, 227}, {120, 99}, {121, 99}};

/// stack.machine holds the machine to the cell, so the machine's own model and driver can speak for it.
std::vector<Capability> capabilities_here(const Context& context) {
  return capabilities_of(Stack::found(context.gpu().machine(), {}));
}

std::string attribute_phrase(const Capability& capability) {
  return fmt::format("the device's attribute {}", capability.name);
}

}  // namespace

std::vector<Capability> capabilities_of(const Stack& stack) {
#define CUMATRIX_ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name, #name
  std::vector<Capability> all{
      {CUMATRIX_ATTRIBUTE(UNIFIED_ADDRESSING), "memory.allocations"},
      {CUMATRIX_ATTRIBUTE(CAN_MAP_HOST_MEMORY), "memory.allocations"},
      {CUMATRIX_ATTRIBUTE(HOST_REGISTER_SUPPORTED), "memory.allocations"},
      {CUMATRIX_ATTRIBUTE(TOTAL_CONSTANT_MEMORY), "memory.access", 65536},
      {CUMATRIX_ATTRIBUTE(MEMORY_POOLS_SUPPORTED), "memory.pools"},
      {CUMATRIX_ATTRIBUTE(HOST_MEMORY_POOLS_SUPPORTED), "memory.host-pools"},
      {CUMATRIX_ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED), "memory.mappings"},
      {CUMATRIX_ATTRIBUTE(CONCURRENT_MANAGED_ACCESS), "memory.managed"},
      {CUMATRIX_ATTRIBUTE(WARP_SIZE), "launch.warps", 32},
      {CUMATRIX_ATTRIBUTE(MAX_THREADS_PER_BLOCK), "launch.shapes", 1024},
      {CUMATRIX_ATTRIBUTE(MAX_BLOCK_DIM_X), "launch.shapes", 1024},
      {CUMATRIX_ATTRIBUTE(MAX_BLOCK_DIM_Y), "launch.shapes", 1024},
      {CUMATRIX_ATTRIBUTE(MAX_BLOCK_DIM_Z), "launch.shapes", 64},
      {CUMATRIX_ATTRIBUTE(MAX_GRID_DIM_X), "launch.shapes", 0x7FFFFFFF},
      {CUMATRIX_ATTRIBUTE(MAX_GRID_DIM_Y), "launch.shapes", 65535},
      {CUMATRIX_ATTRIBUTE(MAX_GRID_DIM_Z), "launch.shapes", 65535},
      {CUMATRIX_ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK), "launch.shared-memory", 48 * 1024},
      {CUMATRIX_ATTRIBUTE(CONCURRENT_KERNELS), "launch.streams"},
      {CUMATRIX_ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED), "launch.streams"},
      {CUMATRIX_ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS), "launch.value-waits"},
      {CUMATRIX_ATTRIBUTE(COOPERATIVE_LAUNCH), "launch.cooperative"},
      {CUMATRIX_ATTRIBUTE(CLUSTER_LAUNCH), "launch.clusters"},
      {CUMATRIX_ATTRIBUTE(TENSOR_MAP_ACCESS_SUPPORTED), "tma.encode"},
  };
  if (stack.declared.partition != "vgpu")
    all.push_back({CUMATRIX_ATTRIBUTE(MANAGED_MEMORY), "memory.allocations"});
  if (stack.declared.os == Os::windows) {
    all.push_back({CUMATRIX_ATTRIBUTE(HANDLE_TYPE_WIN32_HANDLE_SUPPORTED), "memory.sharing"});
  } else {
    all.push_back({CUMATRIX_ATTRIBUTE(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED), "memory.sharing"});
    all.push_back({CUMATRIX_ATTRIBUTE(IPC_EVENT_SUPPORTED), "memory.sharing"});
  }
  if (const auto most = k_most_shared_memory.find(stack.declared.sm); most != k_most_shared_memory.end()) {
    all.push_back(
        {CUMATRIX_ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), "launch.shared-memory", most->second * 1024});
  }
#undef CUMATRIX_ATTRIBUTE
  std::erase_if(all, [&](const Capability& one) { return !machine_can_run(stack, one.check); });
  return all;
}

void require_capabilities(Context& context) {
  for (const Capability& capability : capabilities_here(context)) {
    if (capability.check != context.id()) continue;
    // Not by expect_equal, so that --corrupt reaches the check's own data.
    const int found = driver().attribute(capability.attribute, k_device);
    expect(found == capability.value,
           fmt::format("{} is {}, expected {}", attribute_phrase(capability), found, capability.value));
  }
}

bool has_memory(MemoryKind kind) {
  const auto has = [](CUdevice_attribute attribute) { return driver().attribute(attribute, k_device) != 0; };
  switch (kind) {
    case MemoryKind::registered: return has(CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
    case MemoryKind::managed: return has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
    case MemoryKind::pool: return has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
    case MemoryKind::mapped: return has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
    default: return true;
  }
}

unsigned portable_cluster_size(const Context& context, CUfunction kernel, const Shape& shape) {
  constexpr int k_portable = 8;
  constexpr int k_large_gpu = 100;
  if (context.gpu().multiprocessors >= k_large_gpu) return k_portable;
  if (shape.shared > 48 * k_kib)
    driver().func_set_attribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                static_cast<int>(shape.shared));
  const CUlaunchConfig config{k_portable, 1, 1, shape.block.x, shape.block.y, shape.block.z, shape.shared};
  int largest = 0;
  driver().occupancy_max_potential_cluster_size(&largest, kernel, &config);
  expect(largest >= 2, fmt::format("the largest cluster is said to have {} blocks", largest));
  return std::min(largest, k_portable);
}

std::size_t free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  driver().mem_get_info(&free, &total);
  return free;
}

Region allocate_what_fits(Resources& resources, std::initializer_list<std::size_t> sizes) {
  // Half as much again is left to the other jobs, which may also take memory at this very moment.
  const auto fits = [](std::size_t size) { return free_memory() >= size + size / 2; };
  for (const std::size_t size : sizes) {
    try {
      if (fits(size)) return resources.allocate(MemoryKind::device, size);
    } catch (const DriverError& error) {
      if (error.result() != CUDA_ERROR_OUT_OF_MEMORY || fits(size)) throw;
    }
  }
  throw BadRunner(fmt::format("the GPU has only {} MiB free", free_memory() / k_mib));
}

bool was_crowded_out(std::string_view failure, std::size_t free) {
  return free < k_gib && failure.find("returned CUDA_ERROR_OUT_OF_MEMORY") != std::string_view::npos;
}

void check_capabilities(Context& context) {
  for (const Capability& capability : capabilities_here(context)) {
    context.for_cases(1, [&](Case& current) {
      current.description = fmt::format("what {} relies on", capability.check);
      context.expect_equal(capability.value, driver().attribute(capability.attribute, k_device),
                           attribute_phrase(capability));
    });
  }
}

}  // namespace cumatrix::suite
