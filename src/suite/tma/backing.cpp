// Checks that tensors work wherever they lie.

#include <fmt/format.h>

#include <algorithm>

#include "suite/resources.hpp"
#include "suite/tma/checks.hpp"
#include "suite/tma/rig.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr std::uint64_t k_cases_a_place = 256;

/// Names the place in a failure.
void run_in(std::string_view place, Rig& rig, const Rig::MakeCopy& make, const Method& method) {
  try {
    rig.run(k_cases_a_place, make, method);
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
      fmt::format("{} memory", name_of(kind)), rig, make_any_tiled,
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

/// Two islands of mapped pages, 4 GiB apart, with nothing mapped around either.
void try_islands(Context& context, Rig& rig) {
  constexpr std::uint64_t k_apart = 4 * k_gib;
  constexpr std::size_t k_size = Rig::k_source_size;
  const std::size_t granule = std::max(mapping_granularity(), k_size);
  Resources resources(context);
  const CUdeviceptr near_island = resources.reserve(k_apart + 3 * granule) + granule;
  for (const CUdeviceptr island : {near_island, CUdeviceptr{near_island + k_apart}}) {
    driver().mem_map(island, granule, 0, resources.create(granule, mapping_properties()), 0);
    resources.defer(driver().mem_unmap, island, granule);
    set_access(island, granule, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  }
  const auto make_load = [](Random& random) { return make_tiled(random, random_form(random), Action::load); };
  for (const CUdeviceptr source : {near_island, CUdeviceptr{near_island + granule - k_size}}) {
    upload(context, {MemoryKind::mapped, source, nullptr, k_size}, rig.source());
    run_in("memory next to unmapped pages", rig, make_load, {.source = source});
  }

  // To the model the two rows are half the source apart. To the GPU the second lies on the far island.
  poison(context, {MemoryKind::mapped, near_island, nullptr, granule});
  upload(context, {MemoryKind::mapped, near_island, nullptr, k_size / 2}, rig.source().first(k_size / 2));
  upload(context, {MemoryKind::mapped, near_island + k_apart, nullptr, k_size}, rig.source());
  const auto make_two_rows = [](Random& random) {
    Copy copy = make_tiled(random, {.type = static_cast<Type>(random.below(k_type_count))}, Action::load);
    copy.map.rank = 2;
    copy.map.extents[1] = copy.map.box[1] = 2;
    copy.map.strides[0] = k_size / 2;
    copy.reach += k_size / 2;
    return copy;
  };
  const auto encode_far = [](CUtensorMap& map, const Copy& copy, CUdeviceptr tensor) {
    MapSpec spec = copy.map;
    spec.strides[0] += k_apart;
    encode(map, spec, tensor);
  };
  run_in("rows that are 4 GiB further apart than shown", rig, make_two_rows,
         {.encode = encode_far, .source = near_island});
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
  if (has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) try_islands(context, rig);
}

}  // namespace cumatrix::suite::tma
