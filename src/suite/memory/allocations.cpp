#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_allocation_alignment = 256;
constexpr std::size_t k_window = 8 * k_kib;

template <typename Value>
Value pointer_attribute(CUpointer_attribute which, CUdeviceptr address) {
  // Flags are documented as booleans and written as integers, so the room is ample and starts as zeros.
  std::uint64_t value = 0;
  driver().pointer_get_attribute(&value, which, address);
  return static_cast<Value>(value);
}

/// Each size twice, as an allocator that hands out one block twice is likely to do so for equal sizes.
std::vector<std::size_t> allocation_sizes(Random& random, MemoryKind kind) {
  std::vector<std::size_t> sizes{1, 4096, 2 * k_mib + 1};
  // The other kinds cost a system call or more each.
  if (kind == MemoryKind::device || kind == MemoryKind::pool) {
    for (std::size_t power = 2; power <= 2 * k_mib; power *= 2) sizes.insert(sizes.end(), {power, power + 1});
    for (int i = 0; i < 16; ++i) sizes.push_back(1 + random.below(1U << random.below(21)));
  }
  sizes.push_back(1 + random.below(k_mib));
  const std::vector<std::size_t> once = sizes;
  sizes.insert(sizes.end(), once.begin(), once.end());
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

void expect_described(Context& context, const Region& region) {
  const std::string what = fmt::format("of {} bytes at {:#x}", region.size, region.address);
  const CUdeviceptr last = region.address + region.size - 1;
  context.expect_equal(0, region.address % k_allocation_alignment, "the misalignment " + what);
  context.expect_equal(region.host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                       pointer_attribute<int>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, last),
                       "the memory type " + what);
  context.expect_equal(region.kind == MemoryKind::managed,
                       pointer_attribute<int>(CU_POINTER_ATTRIBUTE_IS_MANAGED, last),
                       "the managed flag " + what);
  context.expect_equal(k_device, pointer_attribute<int>(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, last),
                       "the device " + what);
  context.expect_equal(last, pointer_attribute<std::int64_t>(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, last),
                       "the device pointer of the last byte " + what);
  context.expect_equal(region.address,
                       pointer_attribute<std::int64_t>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, last),
                       "the start " + what);
  if (region.kind == MemoryKind::mapped) return;  // Its range is the reservation, in whole pages.
  context.expect_equal(region.size, pointer_attribute<std::int64_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, last),
                       "the size " + what);
  if (region.kind != MemoryKind::device) return;
  CUdeviceptr base = 0;
  std::size_t size = 0;
  driver().mem_get_address_range(&base, &size, last);
  context.expect_equal(region.address, base, "cuMemGetAddressRange's base " + what);
  context.expect_equal(region.size, size, "cuMemGetAddressRange's size " + what);
}

void expect_disjoint(std::vector<Region> regions) {
  std::sort(regions.begin(), regions.end(),
            [](const Region& a, const Region& b) { return a.address < b.address; });
  const auto clash = std::adjacent_find(regions.begin(), regions.end(), [](const Region& a, const Region& b) {
    return a.address + a.size > b.address;
  });
  if (clash == regions.end()) return;
  throw Failure(fmt::format("the {} bytes at {:#x} overlap the {} bytes at {:#x}", clash[0].size,
                            clash[0].address, clash[1].size, clash[1].address));
}

/// Its two ends, or all of it.
std::vector<Region> ends_of(const Region& region) {
  if (region.size <= 2 * k_window) return {region};
  return {region.part(0, k_window), region.part(region.size - k_window, k_window)};
}

void expect_forgotten(const Region& freed) {
  int type = 0;
  expect_result(
      CUDA_ERROR_INVALID_VALUE,
      driver().pointer_get_attribute.attempt(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, freed.address),
      fmt::format("asking about {} bytes that were freed", freed.size));
}

void check_pitched_allocations(Context& context) {
  const auto alignment =
      static_cast<std::size_t>(driver().attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, k_device));
  Resources keeper(context);
  keeper.allocate(MemoryKind::device, 1);  // Or the driver would give back a page after each case.
  context.for_cases(60, [&](Case& current) {
    const std::size_t width = current.random.one_in(2)
                                  ? 1 + current.random.below(9000)
                                  : 512 * (1 + current.random.below(8)) + current.random.below(3) - 1;
    const std::size_t height = 1 + current.random.below(40);
    current.description = fmt::format("cuMemAllocPitch of {} rows of {} bytes", height, width);
    current.size = width * height;
    Resources resources(context);
    CUdeviceptr address = 0;
    std::size_t pitch = 0;
    driver().mem_alloc_pitch(&address, &pitch, width, height, 4U << current.index % 3);
    resources.defer(driver().mem_free, address);
    expect(pitch >= width && pitch % alignment == 0, fmt::format("the pitch is {}", pitch));
    expect_described(context, {.address = address, .size = pitch * height});
  });
}

/// A driver takes a long copy with the host in parts.
void check_long_host_copies(Context& context, const Region& device) {
  const Driver& cu = driver();
  const std::size_t size = std::min(device.size, 17 * k_mib + context.random().below(k_mib));
  Resources resources(context);
  const Bytes source = context.random().bytes(size + 8);
  const CUstream stream = CU_STREAM_LEGACY;
  for (const MemoryKind kind : {MemoryKind::pageable, MemoryKind::pinned}) {
    const Region host = resources.allocate(kind, size);
    for (std::size_t form = 0; form < 3; ++form) {
      // Each form has other bytes than the last left behind.
      const ByteView bytes = ByteView(source).subspan(form + (kind == MemoryKind::pinned ? 4 : 0), size);
      upload(context, host, bytes);
      if (form == 0) cu.memcpy_htod(device.address, host.host, size);
      if (form == 1) cu.memcpy_htod_async(device.address, host.host, size, stream);
      if (form == 2) cu.memcpy(device.address, host.address, size);
      context.wait(stream);
      poison(context, host);
      if (form == 0) cu.memcpy_dtoh(host.host, device.address, size);
      if (form == 1) cu.memcpy_dtoh_async(host.host, device.address, size, stream);
      if (form == 2) cu.memcpy(host.address, device.address, size);
      context.wait(stream);
      context.expect_bytes(bytes, {host.host, size},
                           fmt::format("{} memory, there and back by {}", name_of(kind),
                                       std::array{"cuMemcpyXtoY", "cuMemcpyXtoYAsync", "cuMemcpy"}.at(form)));
      context.count(1);
    }
  }
}

}  // namespace

void check_allocations_of(Context& context, MemoryKind kind) {
  context.for_cases(1, [&](Case& current) {
    current.description = fmt::format("allocations of {} memory", name_of(kind));
    std::vector<Region> regions;
    {
      Resources resources(context);
      for (const std::size_t size : allocation_sizes(current.random, kind))
        regions.push_back(resources.allocate(kind, size));
      expect_disjoint(regions);
      for (const Region& region : regions) expect_described(context, region);

      // Different addresses may still be the same memory, so all are written before any is read.
      const std::uint64_t first_seed = current.random.next();
      std::uint64_t seed = first_seed;
      for (const Region& region : regions) {
        for (const Region& end : ends_of(region)) write_pattern(context, end, seed++);
      }
      seed = first_seed;
      for (const Region& region : regions) {
        for (const Region& end : ends_of(region)) {
          expect_pattern(context, end, seed++,
                         fmt::format("{} bytes, from byte {}", region.size, end.address - region.address));
        }
      }
    }
    context.count(regions.size() - 1);
    // A pool may keep what it is given back.
    if (kind == MemoryKind::pool) return;
    for (const Region& region : regions) expect_forgotten(region);
  });
}

void check_allocations(Context& context) {
  require_capabilities(context);
  for (const MemoryKind kind :
       {MemoryKind::device, MemoryKind::pinned, MemoryKind::registered, MemoryKind::managed}) {
    if (has_memory(kind)) check_allocations_of(context, kind);
  }
  check_pitched_allocations(context);

  CUdeviceptr address = 0;
  expect_result(CUDA_ERROR_OUT_OF_MEMORY, driver().mem_alloc.attempt(&address, std::size_t{1} << 50),
                "cuMemAlloc of a petabyte");
  expect_result(CUDA_ERROR_INVALID_VALUE, driver().mem_alloc.attempt(&address, 0), "cuMemAlloc of nothing");
}

void check_large_allocation(Context& context) {
  const Driver& cu = driver();
  // A card that is small or busy gets smaller ranges.
  constexpr std::size_t k_gap = 6 * k_mib;
  const std::size_t beyond = 2 * k_window + 4 * std::size_t{context.random().below(k_mib)};
  const auto room_for = [&](std::size_t boundary) { return 2 * boundary + k_gap + beyond; };
  Resources resources(context);
  const Region both =
      allocate_what_fits(resources, {room_for(4 * k_gib), room_for(k_gib / 2), room_for(16 * k_mib)});
  const std::size_t boundary = (both.size - k_gap - beyond) / 2;
  const std::size_t size = boundary + beyond;
  context.note("bytes", std::to_string(size));
  const Region to = both.part(0, size + k_window);
  const Region from = both.part(boundary + k_gap, size);
  expect_described(context, both);

  const std::vector<std::size_t> offsets{0, boundary / 2 - k_window / 2, boundary - k_window / 2,
                                         size - k_window};
  const auto expect_windows = [&](const std::string& what, const auto& expected) {
    for (const std::size_t offset : offsets) {
      context.expect_bytes(expected(offset), download(context, to.part(offset, k_window)),
                           fmt::format("{} of {} bytes, from byte {}", what, size, offset));
    }
    context.expect_bytes(Bytes(k_window, k_poison), download(context, to.part(size, k_window)),
                         "what follows " + what);
    context.count(1);
  };
  poison(context, to.part(size, k_window));

  // The legacy stream serves both forms of each call.
  const CUstream stream = CU_STREAM_LEGACY;
  using Fill = std::function<void(std::uint32_t)>;
  const std::vector<std::pair<std::string, Fill>> fills{
      {"cuMemsetD8", [&](std::uint8_t value) { cu.memset_d8(to.address, value, size); }},
      {"cuMemsetD8Async", [&](std::uint8_t value) { cu.memset_d8_async(to.address, value, size, stream); }},
      {"cuMemsetD16", [&](std::uint16_t value) { cu.memset_d16(to.address, value, size / 2); }},
      {"cuMemsetD16Async",
       [&](std::uint16_t value) { cu.memset_d16_async(to.address, value, size / 2, stream); }},
      {"cuMemsetD32", [&](std::uint32_t value) { cu.memset_d32(to.address, value, size / 4); }},
      {"cuMemsetD32Async",
       [&](std::uint32_t value) { cu.memset_d32_async(to.address, value, size / 4, stream); }}};
  std::uint8_t value = 0;
  for (const auto& [call, fill] : fills) {
    value += 0x11;
    fill(value * 0x01010101U);
    context.wait(stream);
    expect_windows(call, [&](std::size_t) { return Bytes(k_window, value); });
  }

  const std::vector<std::pair<std::string, std::function<void()>>> copies{
      {"cuMemcpyDtoD", [&] { cu.memcpy_dtod(to.address, from.address, size); }},
      {"cuMemcpyDtoDAsync", [&] { cu.memcpy_dtod_async(to.address, from.address, size, stream); }},
      {"cuMemcpy", [&] { cu.memcpy(to.address, from.address, size); }},
      {"cuMemcpyAsync", [&] { cu.memcpy_async(to.address, from.address, size, stream); }}};
  for (const auto& [call, copy] : copies) {
    const std::uint64_t seed = context.random().next();
    for (const std::size_t offset : offsets)
      write_pattern(context, from.part(offset, k_window), seed + offset);
    context.wait();
    copy();
    context.wait(stream);
    expect_windows(call, [&](std::size_t offset) { return model_pattern(seed + offset, k_window); });
  }
  check_long_host_copies(context, to);
}

}  // namespace cumatrix::suite
