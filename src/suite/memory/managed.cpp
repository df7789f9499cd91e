#include <fmt/format.h>

#include <algorithm>

#include "suite/memory/checks.hpp"
#include "suite/memory/kernel_model.hpp"
#include "suite/patterns.hpp"
#include "suite/stack/capabilities.hpp"

namespace cumatrix::suite {
namespace {

/// Advice is kept by the page, and no host has larger ones.
constexpr std::size_t k_managed_page = 64 * k_kib;
constexpr unsigned k_managed_pages = 6;

/// Advice and prefetches, in the ABI of CUDA 8.0 or of 12.2. `where` is a device or CU_DEVICE_CPU.
struct ManagedCalls {
  bool newer;

  static CUmemLocation location_of(CUdevice where) {
    return where == CU_DEVICE_CPU ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST, 0} : k_on_device;
  }

  void advise(const Region& range, CUmem_advise advice, CUdevice where) const {
    if (newer) {
      driver().mem_advise_v2(range.address, range.size, advice, location_of(where));
    } else {
      driver().mem_advise(range.address, range.size, advice, where);
    }
  }

  void prefetch(const Region& range, CUdevice where, CUstream stream) const {
    if (newer) {
      driver().mem_prefetch_async_v2(range.address, range.size, location_of(where), 0, stream);
    } else {
      driver().mem_prefetch_async(range.address, range.size, where, stream);
    }
  }
};

int range_attribute(const Region& range, CUmem_range_attribute which) {
  int value = 0x5A5A5A5A;
  driver().mem_range_get_attribute(&value, sizeof value, which, range.address, range.size);
  return value;
}

/// One turn: advice, a prefetch, a change by the GPU and one by the CPU, and the advice taken back.
void migrate(Context& context, ManagedCalls calls, const Region& range, CUdevice where, unsigned turn,
             Bytes& model) {
  struct Advice {
    CUmem_advise set;
    CUmem_advise unset;
    CUmem_range_attribute attribute;
    const char* name;
  };
  constexpr Advice k_advice[] = {
      {CU_MEM_ADVISE_SET_READ_MOSTLY, CU_MEM_ADVISE_UNSET_READ_MOSTLY, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY,
       "read-mostly"},
      {CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
       CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, "the preferred location"},
      {CU_MEM_ADVISE_SET_ACCESSED_BY, CU_MEM_ADVISE_UNSET_ACCESSED_BY, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY,
       "accessed-by"}};
  const Advice& advice = k_advice[turn % 3];
  const bool is_flag = advice.attribute == CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY;

  calls.advise(range, advice.set, where);
  context.expect_equal(is_flag ? 1 : where, range_attribute(range, advice.attribute),
                       fmt::format("{} once set", advice.name));
  calls.prefetch(range, where, context.stream());
  step_bytes(context, range, range, turn);
  context.wait();
  context.expect_equal(where, range_attribute(range, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION),
                       "the last prefetch's target");

  model = model_step(model, turn);
  context.expect_bytes(model, {range.host, range.size},
                       fmt::format("the range after the GPU's turn with {}", advice.name));
  std::reverse(model.begin(), model.end());
  std::copy(model.begin(), model.end(), range.host);

  calls.advise(range, advice.unset, where);
  context.expect_equal(is_flag ? 0 : CU_DEVICE_INVALID, range_attribute(range, advice.attribute),
                       fmt::format("{} once unset", advice.name));
}

}  // namespace

void check_managed(Context& context) {
  require_capabilities(context);
  const bool has_newer = driver().cuda_version() >= driver().mem_advise_v2.version;
  context.for_cases(has_newer ? 2 : 1, [&](Case& current) {
    const ManagedCalls calls{current.index == 1};
    current.description =
        fmt::format("advice and prefetches in the ABI of CUDA {}", calls.newer ? "12.2" : "8.0");
    Resources resources(context);
    Region whole = resources.allocate(MemoryKind::managed, k_managed_pages * k_managed_page);
    whole.host = reinterpret_cast<std::uint8_t*>(whole.address);
    Bytes model = current.random.bytes(whole.size);
    upload(context, whole, model);

    for (unsigned turn = 0; turn < 6; ++turn) {
      const std::size_t offset = current.random.below(k_managed_pages - 1) * k_managed_page;
      const Region range = whole.part(offset, (1 + current.random.below(2)) * k_managed_page);
      Bytes part(&model[offset], &model[offset] + range.size);
      migrate(context, calls, range, turn % 2 == 0 ? k_device : CU_DEVICE_CPU, turn, part);
      std::copy(part.begin(), part.end(), &model[offset]);
    }
    // With no prefetch, faults bring the pages to the GPU and back.
    step_bytes(context, whole, whole, 7);
    context.expect_bytes(model_step(model, 7), download(context, whole), "the whole allocation");
  });
}

}  // namespace cumatrix::suite
