#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <span>
#include <sstream>
#include <vector>

#include "cumatrix/base/process.hpp"
#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::size_t k_shared_size = 64 * k_kib + 1;
constexpr std::uint32_t k_importer_term = 41;

/// All that the importing process needs. It travels as that process's argument.
struct Offer {
  std::intptr_t mapping = 0;
  std::intptr_t pool = 0;
  CUmemPoolPtrExportData pool_block{};
  CUipcMemHandle allocation{};
  CUipcEventHandle done{};     ///< Follows the exporter's writes.
  CUipcEventHandle pending{};  ///< Stays pending while the importer lives.
};

std::string as_argument(const Offer& offer) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(&offer);
  return fmt::format("{}", fmt::join(bytes, bytes + sizeof offer, " "));
}

Offer parse_offer(const std::string& argument) {
  Offer offer;
  std::istringstream numbers(argument);
  for (std::uint8_t& byte : std::span(reinterpret_cast<std::uint8_t*>(&offer), sizeof offer)) {
    unsigned number = 0;
    numbers >> number;
    byte = static_cast<std::uint8_t>(number);
  }
  return offer;
}

/// Windows shares only virtual memory in every driver mode.
bool shares_all_kinds() {
  return host().os != Os::windows;
}

CUmemAllocationHandleType shared_handle_type() {
  return shares_all_kinds() ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_WIN32;
}

std::size_t shared_pages() {
  const std::size_t page = mapping_granularity();
  return (k_shared_size + page - 1) / page * page;
}

/// Closes the handles that were exported.
struct ExportedHandles {
  std::vector<std::intptr_t> all;

  ~ExportedHandles() {
    for (const std::intptr_t handle : all) close_handle(handle);
  }
};

void CUDA_CB wait_for_future(void* future) {
  static_cast<std::future<void>*>(future)->wait();
}

CUipcEventHandle share_recorded_event(Resources& resources, CUstream stream) {
  const CUevent event = resources.event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
  CUipcEventHandle handle{};
  driver().ipc_get_event_handle(&handle, event);
  driver().event_record(event, stream);
  return handle;
}

CUevent open_shared_event(Resources& resources, const CUipcEventHandle& handle) {
  CUevent event = nullptr;
  driver().ipc_open_event_handle(&event, handle);
  resources.defer(driver().event_destroy, event);
  return event;
}

void export_and_verify(Context& context) {
  const Driver& cu = driver();
  std::future<void> released;
  Resources resources(context);
  ExportedHandles handles;
  Offer offer;
  std::vector<Region> regions;

  CUmemAllocationProp properties = mapping_properties();
  properties.requestedHandleTypes = shared_handle_type();
  properties.win32HandleMetaData = default_object_attributes();
  const CUmemGenericAllocationHandle memory = resources.create(shared_pages(), properties);
  regions.push_back(resources.map(memory, shared_pages()).part(0, k_shared_size));
  // A descriptor fills the low half of the zeroed field, and a Windows handle all of it.
  cu.mem_export_to_shareable_handle(&offer.mapping, memory, shared_handle_type(), 0);
  handles.all.push_back(offer.mapping);
  CUmemAllocationProp told{};
  cu.mem_get_allocation_properties(&told, memory);
  context.expect_equal(shared_handle_type(), told.requestedHandleTypes, "the block's types of handle");
  std::uint64_t allowed = 0;
  cu.pointer_get_attribute(&allowed, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, regions.back().address);
  context.expect_equal(shared_handle_type(), static_cast<std::int64_t>(allowed & shared_handle_type()),
                       "that type of handle among its pointer's");

  if (shares_all_kinds()) {
    CUmemPoolProps pool_settings = pool_properties();
    pool_settings.handleTypes = shared_handle_type();
    const CUmemoryPool pool = resources.pool(pool_settings);
    cu.mem_pool_export_to_shareable_handle(&offer.pool, pool, shared_handle_type(), 0);
    handles.all.push_back(offer.pool);
    // The second block and the second allocation do not start their pages, so the offset must travel too.
    Region block{.kind = MemoryKind::pool, .size = k_shared_size};
    for (int i = 0; i < 2; ++i) {
      cu.mem_alloc_from_pool_async(&block.address, block.size, pool, context.stream());
      resources.defer(cu.mem_free_async, block.address, context.stream());
    }
    cu.mem_pool_export_pointer(&offer.pool_block, block.address);
    regions.push_back(block);

    resources.allocate(MemoryKind::device, k_shared_size);
    regions.push_back(resources.allocate(MemoryKind::device, k_shared_size));
    cu.ipc_get_mem_handle(&offer.allocation, regions.back().address);
  }

  const auto seed_of = [&](const Region& region) {
    return context.seed() + static_cast<std::uint64_t>(region.kind);
  };
  for (const Region& region : regions) write_pattern(context, region, seed_of(region));
  if (shares_all_kinds()) offer.done = share_recorded_event(resources, context.stream());
  context.wait();
  const CUstream held = resources.stream();
  {
    // The importer takes longer to start than a kernel may wait, so the host holds this stream, until
    // the promise ends.
    std::promise<void> release;
    released = release.get_future();
    cu.launch_host_func(held, wait_for_future, &released);
    if (shares_all_kinds()) offer.pending = share_recorded_event(resources, held);
    context.in_child(as_argument(offer), {}, handles.all).get();
  }
  context.wait(held);
  for (const Region& region : regions) {
    context.expect_bytes(model_step(model_pattern(seed_of(region), region.size), k_importer_term),
                         download(context, region),
                         fmt::format("the {} memory that another process changed", name_of(region.kind)));
  }
}

void import_and_change(Context& context, Offer offer) {
  const Driver& cu = driver();
  Resources resources(context);
  std::vector<Region> regions;

  CUmemGenericAllocationHandle memory = 0;
  cu.mem_import_from_shareable_handle(&memory, reinterpret_cast<void*>(offer.mapping), shared_handle_type());
  resources.defer(cu.mem_release, memory);
  regions.push_back(resources.map(memory, shared_pages()).part(0, k_shared_size));

  if (shares_all_kinds()) {
    CUmemoryPool pool = nullptr;
    cu.mem_pool_import_from_shareable_handle(&pool, reinterpret_cast<void*>(offer.pool), shared_handle_type(),
                                             0);
    resources.defer(cu.mem_pool_destroy, pool);
    const CUmemAccessDesc access{k_on_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cu.mem_pool_set_access(pool, &access, 1);
    Region region{.size = k_shared_size};
    cu.mem_pool_import_pointer(&region.address, pool, &offer.pool_block);
    resources.defer(cu.mem_free, region.address);
    regions.push_back(region);

    cu.ipc_open_mem_handle(&region.address, offer.allocation, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    resources.defer(cu.ipc_close_mem_handle, region.address);
    regions.push_back(region);

    cu.stream_wait_event(context.stream(), open_shared_event(resources, offer.done), 0);
    expect_result(CUDA_ERROR_NOT_READY, cu.event_query.attempt(open_shared_event(resources, offer.pending)),
                  "a query of an event that the other process holds back");
  }
  for (const Region& region : regions) step_bytes(context, region, region, k_importer_term);
  context.wait();
}

}  // namespace

void check_sharing(Context& context) {
  // The exporter is a child too, which leaves this process's context to the other checks.
  const std::string verdict = context.in_child("", {{"CUDA_LAUNCH_BLOCKING", ""}}).get();
  context.expect_equal(0, static_cast<std::int64_t>(verdict.size()), "the length of the exporter's answer");
  context.count(shares_all_kinds() ? 3 : 1);
}

std::string share_memory(Context& context, const std::string& argument) {
  require_capabilities(context);
  if (argument.empty()) {
    export_and_verify(context);
  } else {
    import_and_change(context, parse_offer(argument));
  }
  return {};
}

}  // namespace cumatrix::suite
