// What the driver says of an address.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

struct PointerFact {
  CUpointer_attribute attribute;
  const char* name;
  std::size_t width;  ///< Flags are documented as booleans and written as integers, so one byte counts.
  std::uint64_t value;
};

#define CUMATRIX_FACT(name) CU_POINTER_ATTRIBUTE_##name, #name

std::uint64_t buffer_id(CUdeviceptr address) {
  unsigned long long id = 0;
  driver().pointer_get_attribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, address);
  return id;
}

std::vector<PointerFact> facts_of(const Context& context, const Region& region, std::size_t offset) {
  if (region.kind == MemoryKind::pageable) {
    return {{CUMATRIX_FACT(MEMORY_TYPE), 4, 0},
            {CUMATRIX_FACT(IS_MANAGED), 1, 0},
            {CUMATRIX_FACT(CONTEXT), 8, 0},
            {CUMATRIX_FACT(MEMPOOL_HANDLE), 8, 0}};
  }
  const auto number = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const bool managed = region.kind == MemoryKind::managed;
  CUmemoryPool pool = nullptr;
  if (region.kind == MemoryKind::pool) driver().device_get_default_mem_pool(&pool, k_device);
  std::vector<PointerFact> facts{
      {CUMATRIX_FACT(MEMORY_TYPE), 4, region.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE},
      {CUMATRIX_FACT(DEVICE_POINTER), 8, region.address + offset},
      {CUMATRIX_FACT(IS_MANAGED), 1, managed},
      {CUMATRIX_FACT(DEVICE_ORDINAL), 4, k_device},
      {CUMATRIX_FACT(RANGE_START_ADDR), 8, region.address},
      {CUMATRIX_FACT(ACCESS_FLAGS), 4, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE},
      {CUMATRIX_FACT(MAPPED), 1, 1},
      {CUMATRIX_FACT(MEMPOOL_HANDLE), 8, number(pool)},
      {CUMATRIX_FACT(BUFFER_ID), 8, buffer_id(region.address)}};
  if (region.host) facts.push_back({CUMATRIX_FACT(HOST_POINTER), 8, number(region.host + offset)});
  if (managed) facts.push_back({CUMATRIX_FACT(HOST_POINTER), 8, region.address + offset});
  if (region.kind != MemoryKind::device && !region.host)
    facts.push_back({CUMATRIX_FACT(IS_LEGACY_CUDA_IPC_CAPABLE), 1, 0});
  if (region.kind == MemoryKind::mapped) {
    facts.push_back({CUMATRIX_FACT(MAPPING_BASE_ADDR), 8, region.address});
    facts.push_back({CUMATRIX_FACT(MAPPING_SIZE), 8, mapping_granularity()});
    return facts;
  }
  facts.push_back({CUMATRIX_FACT(RANGE_SIZE), 8, region.size});
  facts.push_back({CUMATRIX_FACT(CONTEXT), 8, pool ? 0 : number(context.gpu().handle)});
  return facts;
}

#undef CUMATRIX_FACT

/// Asks for some of the facts in one call, in any order, and for each alone.
void check_facts(Context& context, Case& current, const Region& region) {
  Random& random = current.random;
  const std::size_t offset = random.pick<std::size_t>({0, region.size - 1, random.below(region.size)});
  current.description = fmt::format("byte {} of {} of {} memory", offset, region.size, name_of(region.kind));
  const std::vector<PointerFact> known = facts_of(context, region, offset);
  constexpr std::uint64_t k_unwritten = 0xCDCDCDCDCDCDCDCD;
  std::vector<std::uint64_t> values(1 + random.below(known.size()), k_unwritten);
  std::vector<PointerFact> asked;
  std::vector<CUpointer_attribute> attributes;
  std::vector<void*> places;
  for (std::uint64_t& value : values) {
    attributes.push_back(asked.emplace_back(known[random.below(known.size())]).attribute);
    places.push_back(&value);
  }
  driver().pointer_get_attributes(attributes.size(), attributes.data(), places.data(),
                                  region.address + offset);
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const auto expect_fact = [&](const char* call) {
      std::int64_t found = 0;
      std::memcpy(&found, &values[i], asked[i].width);
      context.expect_equal(static_cast<std::int64_t>(asked[i].value), found,
                           fmt::format("{} by {}", asked[i].name, call));
    };
    expect_fact("cuPointerGetAttributes");
    if (region.kind == MemoryKind::pageable) continue;
    values[i] = k_unwritten;
    driver().pointer_get_attribute(&values[i], asked[i].attribute, region.address + offset);
    expect_fact("cuPointerGetAttribute");
  }
  if (!region.host && region.kind != MemoryKind::mapped) {
    CUdeviceptr base = region.address;
    std::size_t size = region.size;
    // Either may be left out.
    const unsigned wanted = 1 + random.below(3);
    driver().mem_get_address_range(wanted & 1 ? &(base = 0) : nullptr, wanted & 2 ? &(size = 0) : nullptr,
                                   region.address + offset);
    expect(base == region.address && size == region.size,
           fmt::format("cuMemGetAddressRange gives {} bytes at {:#x}, and it begins at {:#x}", size, base,
                       region.address));
  }
  if (!region.host || region.kind == MemoryKind::pageable) return;
  CUdeviceptr on_device = 0;
  driver().mem_host_get_device_pointer(&on_device, region.host + offset, 0);
  context.expect_equal(static_cast<std::int64_t>(offset),
                       static_cast<std::int64_t>(on_device - region.address),
                       "the offset by cuMemHostGetDevicePointer");
}

/// With no flags, by cuMemAllocHost.
Region pinned_with(Context& context, Resources& resources, std::size_t size, unsigned flags) {
  void* host = nullptr;
  if (flags == 0) {
    driver().mem_alloc_host(&host, size);
  } else {
    driver().mem_host_alloc(&host, size, flags);
  }
  resources.defer(driver().mem_free_host, host);
  // With unified addressing, the other flags make no difference, and the driver does not keep them.
  unsigned kept = 0;
  driver().mem_host_get_flags(&kept, static_cast<std::uint8_t*>(host) + size - 1);
  context.expect_equal(flags & CU_MEMHOSTALLOC_WRITECOMBINED, kept & CU_MEMHOSTALLOC_WRITECOMBINED,
                       "the write-combined flag of pinned memory");
  Region region{.kind = MemoryKind::pinned, .host = static_cast<std::uint8_t*>(host), .size = size};
  driver().mem_host_get_device_pointer(&region.address, host, 0);
  return region;
}

/// Memory that begins and ends within a page.
Region registered_with(Context& context, Resources& resources, std::size_t size, unsigned flags) {
  const std::size_t offset = 1 + context.random().below(4000);
  Region region = resources.allocate(MemoryKind::pageable, offset + size).part(offset, size);
  region.kind = MemoryKind::registered;
  driver().mem_host_register(region.host, size, flags);
  resources.defer(driver().mem_host_unregister, region.host);
  driver().mem_host_get_device_pointer(&region.address, region.host, 0);
  expect_result(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                driver().mem_host_register.attempt(region.host, size, flags), "registering memory twice");
  expect_result(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                driver().mem_host_register.attempt(region.host + size / 2, size - size / 2, flags),
                "registering a part of it");
  return region;
}

/// A block at the address of one that was freed is another block, and so is its neighbour.
void check_block_after_block(Context& context, Case& current, MemoryKind kind, std::set<std::uint64_t>& ids) {
  current.description = fmt::format("an allocation of {} memory that follows a free", name_of(kind));
  Resources resources(context);
  const Region region = resources.allocate(kind, 1000 + current.random.below(2) * current.random.below(24));
  expect(ids.insert(buffer_id(region.address)).second, "it has the buffer id of other memory");
  check_facts(context, current, region);
  if (kind != MemoryKind::device) return;
  const CUdeviceptr neighbour = resources.allocate(kind, 1000).address;
  const auto told = [&](CUdeviceptr address) {
    unsigned value = 0;
    void* place = &value;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_SYNC_MEMOPS;
    current.random.one_in(2) ? driver().pointer_get_attribute(place, attribute, address)
                             : driver().pointer_get_attributes(1, &attribute, &place, address);
    return value;
  };
  for (const unsigned synchronous : {1U, 0U, 1U, 0U, 1U}) {
    context.expect_equal(1 - synchronous, told(region.address + 999), "its attribute SYNC_MEMOPS");
    context.expect_equal(0, told(neighbour), "its neighbour's attribute SYNC_MEMOPS");
    driver().pointer_set_attribute(&synchronous, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                                   region.address + current.random.pick({0, 500}));
  }
  expect_result(CUDA_ERROR_INVALID_VALUE, driver().mem_free.attempt(region.address + 256),
                "freeing it by an address within it");
}

/// Host memory that is registered anew is described anew.
void check_registering_again(Context& context, Case& current) {
  Resources resources(context);
  Region region = resources.allocate(MemoryKind::pageable, 40 * k_kib);
  region.kind = MemoryKind::registered;
  for (const std::size_t size : {9 * k_kib, region.size, k_kib}) {
    Resources registration(context);
    driver().mem_host_register(region.host, size, CU_MEMHOSTREGISTER_DEVICEMAP);
    registration.defer(driver().mem_host_unregister, region.host);
    driver().mem_host_get_device_pointer(&region.address, region.host, 0);
    for (int left = 4; left > 0; --left) check_facts(context, current, region.part(0, size));
  }
  current.description = "memory that is registered no more";
  expect_result(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, driver().mem_host_unregister.attempt(region.host),
                "unregistering it");
  expect(driver().mem_host_get_device_pointer.attempt(&region.address, region.host, 0) != CUDA_SUCCESS,
         "it has a device pointer");
}

}  // namespace

void check_pointers(Context& context) {
  Random& random = context.random();
  const auto size = [&] { return std::size_t{1} + random.below(random.pick({300U, 9000U, 70000U})); };
  Resources resources(context);
  std::vector<Region> regions;
  for (const MemoryKind kind :
       {MemoryKind::device, MemoryKind::device, MemoryKind::registered, MemoryKind::managed,
        MemoryKind::managed, MemoryKind::pool, MemoryKind::pool, MemoryKind::mapped}) {
    if (has_memory(kind)) regions.push_back(resources.allocate(kind, size()));
  }
  for (const unsigned flags :
       {0, 0, 0, CU_MEMHOSTALLOC_PORTABLE, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED}) {
    regions.push_back(pinned_with(context, resources, size(), flags));
  }
  for (const unsigned flags : {0, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP}) {
    if (has_memory(MemoryKind::registered))
      regions.push_back(registered_with(context, resources, size(), flags));
  }
  std::set<std::uint64_t> ids;
  for (const Region& region : regions) {
    expect(ids.insert(buffer_id(region.address)).second,
           fmt::format("{} memory has the buffer id of other memory", name_of(region.kind)));
    write_pattern(context, region, context.seed() + region.address);
  }
  for (const Region& region : regions) {
    expect_pattern(context, region, context.seed() + region.address,
                   fmt::format("{} bytes of {} memory", region.size, name_of(region.kind)));
  }
  regions.push_back(resources.allocate(MemoryKind::pageable, size()));
  regions.push_back(resources.allocate(MemoryKind::device, 4 * k_mib + size()));
  context.for_cases(
      600, [&](Case& current) { check_facts(context, current, regions[current.index % regions.size()]); });
  for (const MemoryKind kind :
       {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed, MemoryKind::pool}) {
    if (has_memory(kind))
      context.for_cases(4, [&](Case& current) { check_block_after_block(context, current, kind, ids); });
  }
  if (has_memory(MemoryKind::registered))
    context.for_cases(1, [&](Case& current) { check_registering_again(context, current); });
}

}  // namespace cumatrix::suite
