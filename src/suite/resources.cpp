#include "suite/resources.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <exception>

#include "suite/buffer.hpp"

namespace cumatrix::suite {
namespace {

/// The largest page of any host; registration pins whole pages.
constexpr std::size_t k_host_page = 64 * k_kib;

std::size_t whole_units(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

std::string_view name_of(MemoryKind kind) {
  constexpr std::array k_names{"pageable", "device", "pinned", "registered", "managed", "pool", "mapped"};
  return k_names.at(static_cast<std::size_t>(kind));
}

Resources::~Resources() {
  if (std::uncaught_exceptions() > 0) m_driver.ctx_synchronize.attempt();
  for (auto undo = m_undo.rbegin(); undo != m_undo.rend(); ++undo) (*undo)();
}

Region Resources::allocate(MemoryKind kind, std::size_t size) {
  const Driver& cu = driver();
  Region region{.kind = kind, .size = size};
  void* host = nullptr;
  switch (kind) {
    case MemoryKind::device:
      cu.mem_alloc(&region.address, size);
      defer(cu.mem_free, region.address);
      return region;
    case MemoryKind::managed:
      cu.mem_alloc_managed(&region.address, size, CU_MEM_ATTACH_GLOBAL);
      defer(cu.mem_free, region.address);
      return region;
    case MemoryKind::pool:
      cu.mem_alloc_async(&region.address, size, m_context.stream());
      defer(cu.mem_free_async, region.address, m_context.stream());
      m_context.wait();
      return region;
    case MemoryKind::mapped: {
      const std::size_t whole = whole_units(size, mapping_granularity());
      return map(create(whole, mapping_properties()), whole).part(0, size);
    }
    case MemoryKind::pinned:
      cu.mem_host_alloc(&host, size, CU_MEMHOSTALLOC_DEVICEMAP);
      defer(cu.mem_free_host, host);
      break;
    case MemoryKind::pageable:
    case MemoryKind::registered: {
      Bytes& block = m_host_memory.emplace_back(size + 2 * k_host_page);
      region.address = whole_units(reinterpret_cast<std::uintptr_t>(block.data()), k_host_page);
      host = reinterpret_cast<void*>(region.address);
      if (kind == MemoryKind::pageable) break;
      cu.mem_host_register(host, size, CU_MEMHOSTREGISTER_DEVICEMAP);
      defer(cu.mem_host_unregister, host);
    }
  }
  region.host = static_cast<std::uint8_t*>(host);
  if (kind != MemoryKind::pageable) cu.mem_host_get_device_pointer(&region.address, host, 0);
  return region;
}

CUstream Resources::stream(unsigned flags) {
  CUstream stream = nullptr;
  driver().stream_create(&stream, flags);
  defer(driver().stream_destroy, stream);
  return stream;
}

CUevent Resources::event(unsigned flags) {
  CUevent event = nullptr;
  driver().event_create(&event, flags);
  defer(driver().event_destroy, event);
  return event;
}

CUmemoryPool Resources::pool(const CUmemPoolProps& properties) {
  CUmemoryPool pool = nullptr;
  driver().mem_pool_create(&pool, &properties);
  defer(driver().mem_pool_destroy, pool);
  return pool;
}

CUmodule Resources::module(const void* image) {
  CUmodule module = nullptr;
  driver().module_load_data(&module, image);
  defer(driver().module_unload, module);
  return module;
}

CUgraph Resources::graph() {
  CUgraph graph = nullptr;
  driver().graph_create(&graph, 0);
  defer(driver().graph_destroy, graph);
  return graph;
}

CUgraphExec Resources::instantiate(CUgraph graph) {
  CUgraphExec executable = nullptr;
  driver().graph_instantiate_with_flags(&executable, graph, 0);
  defer(driver().graph_exec_destroy, executable);
  return executable;
}

CUgraph Resources::capture(CUstream stream, const std::function<void()>& enqueue) {
  CUgraph graph = nullptr;
  driver().stream_begin_capture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    enqueue();
  } catch (...) {
    if (driver().stream_end_capture.attempt(stream, &graph) == CUDA_SUCCESS)
      defer(driver().graph_destroy, graph);
    throw;
  }
  driver().stream_end_capture(stream, &graph);
  defer(driver().graph_destroy, graph);
  return graph;
}

CUdeviceptr Resources::reserve(std::size_t size) {
  CUdeviceptr address = 0;
  driver().mem_address_reserve(&address, size, 0, 0, 0);
  defer(driver().mem_address_free, address, size);
  return address;
}

CUmemGenericAllocationHandle Resources::create(std::size_t size, const CUmemAllocationProp& properties) {
  CUmemGenericAllocationHandle memory = 0;
  driver().mem_create(&memory, size, &properties, 0);
  defer(driver().mem_release, memory);
  return memory;
}

Region Resources::map(CUmemGenericAllocationHandle memory, std::size_t size) {
  const CUdeviceptr address = reserve(size);
  driver().mem_map(address, size, 0, memory, 0);
  defer(driver().mem_unmap, address, size);
  set_access(address, size, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  return {.kind = MemoryKind::mapped, .address = address, .size = size};
}

CUcontext current_context() {
  CUcontext context = nullptr;
  driver().ctx_get_current(&context);
  return context;
}

CUmemPoolProps pool_properties() {
  return {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED, .location = k_on_device};
}

CUmemAllocationProp mapping_properties() {
  return {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = k_on_device};
}

std::size_t mapping_granularity() {
  const CUmemAllocationProp properties = mapping_properties();
  std::size_t granularity = 0;
  driver().mem_get_allocation_granularity(&granularity, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  expect(granularity >= 4 * k_kib && (granularity & (granularity - 1)) == 0,
         fmt::format("the mapping granularity is {}, which is no page size", granularity));
  return granularity;
}

void set_access(CUdeviceptr address, std::size_t size, CUmemAccess_flags flags, CUmemLocation from) {
  const CUmemAccessDesc access{from, flags};
  driver().mem_set_access(address, size, &access, 1);
}

void upload(Context& context, const Region& region, ByteView bytes) {
  if (region.host) {
    std::memcpy(region.host, bytes.data(), bytes.size());
    return;
  }
  driver().memcpy_htod_async(region.address, bytes.data(), bytes.size(), context.stream());
  context.wait();
}

void poison(Context& context, const Region& region) {
  if (region.host) {
    std::memset(region.host, k_poison, region.size);
    return;
  }
  driver().memset_d8_async(region.address, k_poison, region.size, context.stream());
  context.wait();
}

Bytes download(Context& context, const Region& region) {
  context.wait();
  if (region.host) return {region.host, region.host + region.size};
  Bytes bytes(region.size);
  driver().memcpy_dtoh_async(bytes.data(), region.address, bytes.size(), context.stream());
  context.wait();
  return bytes;
}

void expect_result(CUresult expected, CUresult actual, std::string_view what) {
  if (actual == expected) return;
  throw Failure(
      fmt::format("{} gave {}, expected {}", what, driver().describe(actual), driver().describe(expected)));
}

}  // namespace cumatrix::suite
