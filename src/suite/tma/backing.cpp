// Checks that tensors work wherever they lie.

#include <fmt/format.h>

#include <algorithm>

#include "suite/resources.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/tma/checks.hpp"
#include "suite/tma/rig.hpp"
#include "suite/tma/variation_cases.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::uint64_t k_cases_a_place = 256;

/// Names the place in a failure.
void run_in(std::string_view place, Rig& rig, const Rig::MakeCopy& make, const Method& method,
            std::uint64_t cases = k_cases_a_place) {
  try {
    rig.run(cases, make, method);
  } catch (const CaseFailure& failure) {
    throw CaseFailure(failure.index(), fmt::format("in {}, {}", place, failure.what()));
  } catch (const Failure& failure) {
    throw Failure(fmt::format("in {}, {}", place, failure.what()));
  }
}

void try_kind(Context& context, Rig& rig, MemoryKind kind) {
  Resources resources(context);
  const Region both = resources.allocate(kind, k_max_load_reach + Rig::k_scratch_size);
  upload(context, both.part(0, k_max_load_reach), rig.source().first(k_max_load_reach));
  run_in(
      fmt::format("{} memory", name_of(kind)), rig, make_any_copy,
      {.source = both.address, .source_size = k_max_load_reach, .scratch = both.address + k_max_load_reach});
}

/// Drivers for Blackwell have encoded non-dense tensors wrongly in allocations under 128 KiB.
void try_small_allocations(Context& context, Rig& rig) {
  Resources resources(context);
  for (const std::uint32_t size : {16 * 1024, 127 * 1024, 129 * 1024}) {
    const Region source = resources.allocate(MemoryKind::device, size);
    upload(context, source, rig.source().first(size));
    run_in(fmt::format("an allocation of {} bytes", size), rig,
           [size](Random& random) { return make_tiled(random, random_form(random), Action::load, size); },
           {.source = source.address, .source_size = size});

    // That fault is sporadic, so the bit that libraries clear to avoid it is worth knowing.
    CUtensorMap map;
    encode(map, {.rank = 2, .extents = {16, size / 64}, .strides = {64}, .box = {16, 1}}, source.address);
    context.note(fmt::format("descriptor bit 85 in {} KiB", size / 1024),
                 map.opaque[1] >> 21 & 1 ? "set" : "clear");
  }
}

Copy make_any_load(Random& random) {
  return random.one_in(4) ? make_im2col(random, Action::load_im2col)
                          : make_tiled(random, random_form(random), Action::load);
}

/// Mapped pages with nothing mapped around them.
void try_island(Context& context, Rig& rig) {
  constexpr std::size_t k_size = Rig::k_source_size;
  const std::size_t granule = std::max(mapping_granularity(), k_size);
  Resources resources(context);
  const CUdeviceptr island = resources.reserve(3 * granule) + granule;
  driver().mem_map(island, granule, 0, resources.create(granule, mapping_properties()), 0);
  resources.defer(driver().mem_unmap, island, granule);
  set_access(island, granule, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  for (const CUdeviceptr source : {island, CUdeviceptr{island + granule - k_size}}) {
    upload(context, {MemoryKind::mapped, source, nullptr, k_size}, rig.source());
    run_in("memory next to unmapped pages", rig, make_any_load, {.source = source});
  }
}

/// The source is the end of an allocation of over 4 GiB, and each tensor starts somewhere before it.
void try_large_tensors(Context& context, Rig& rig) {
  constexpr std::size_t k_size = Rig::k_source_size;
  Resources resources(context);
  const Region all = allocate_what_fits(resources, {4 * k_gib + 2 * k_size, 64 * k_mib + 2 * k_size});
  const std::size_t room = all.size - k_size;
  upload(context, all.part(room, k_size), rig.source());
  run_in(
      "a large tensor", rig,
      [room](Random& random) { return far_into_tensor(random, make_any_load(random), room); },
      {.source = all.address + room}, 32 * k_cases_a_place);
}

}  // namespace

void check_backing(Context& context) {
  Rig rig(context);
  const auto has = [](CUdevice_attribute attribute) { return driver().attribute(attribute, k_device) != 0; };
  try_small_allocations(context, rig);
  try_kind(context, rig, MemoryKind::pinned);
  // Whether the machine may lack one of these is for the memory checks to say.
  for (const auto& [kind, attribute] :
       {std::pair{MemoryKind::registered, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED},
        {MemoryKind::managed, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY},
        {MemoryKind::pool, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
        {MemoryKind::mapped, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED}}) {
    if (has(attribute)) {
      try_kind(context, rig, kind);
    } else {
      context.note(fmt::format("{} memory", name_of(kind)), "not tried: the driver does not offer it");
    }
  }
  if (has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) try_island(context, rig);
  try_large_tensors(context, rig);
}

}  // namespace cumatrix::suite::tma
