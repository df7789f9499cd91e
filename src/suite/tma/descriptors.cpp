// Checks of how a map is changed, and of how it reaches a kernel.

#include <algorithm>
#include <vector>

#include "suite/resources.hpp"
#include "suite/stack/capabilities.hpp"
#include "suite/tma/checks.hpp"
#include "suite/tma/limits_model.hpp"
#include "suite/tma/rig.hpp"
#include "suite/tma/variation_cases.hpp"

namespace cumatrix::suite::tma {
namespace {

enum class Field {
  address,
  extents,
  strides,
  box,
  element_strides,
  type,
  interleave,
  swizzle,
  fill,
  rank,
  count
};

constexpr std::uint32_t bit_of(Field field) {
  return 1U << static_cast<int>(field);
}

/// As kernels/tma_edit.cu has it.
struct Edit {
  std::uint64_t address;
  std::array<std::uint64_t, k_max_rank - 1> strides;
  std::array<std::uint32_t, k_max_rank> extents, box, element_strides;
  std::uint32_t rank, type, interleave, swizzle, fill;
  std::uint32_t fields;
  std::uint32_t in_shared;
};

Edit edit_towards(const MapSpec& spec, CUdeviceptr address) {
  // The instruction numbers f64, bf16 and f32.ftz unlike cuda.h.
  constexpr std::array<std::uint32_t, k_type_count> k_type_codes{0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12};
  Edit edit{.address = address,
            .rank = static_cast<std::uint32_t>(spec.rank),
            .type = k_type_codes.at(static_cast<std::size_t>(spec.type)),
            .interleave = static_cast<std::uint32_t>(spec.interleave),
            .swizzle = static_cast<std::uint32_t>(spec.swizzle),
            .fill = static_cast<std::uint32_t>(spec.fill)};
  std::copy_n(spec.strides.begin(), edit.strides.size(), edit.strides.begin());
  std::copy_n(spec.box.begin(), k_max_rank, edit.box.begin());
  std::copy_n(spec.element_strides.begin(), k_max_rank, edit.element_strides.begin());
  for (int d = 0; d < k_max_rank; ++d) edit.extents[d] = static_cast<std::uint32_t>(spec.extents[d]);
  return edit;
}

/// `spec` with another value in one field, which keeps it within its tensor should the edit be lost.
MapSpec differing_in(Field field, MapSpec spec) {
  switch (field) {
    case Field::extents: spec.extents = MapSpec().extents; break;
    case Field::strides: spec.strides.fill(32); break;
    case Field::box: std::fill(spec.box.begin() + 1, spec.box.end(), 1); break;
    case Field::element_strides: spec.element_strides.fill(8); break;
    case Field::type:
      // Never a TF32 type: the instruction would leave its flag set, and the next copy would fault.
      for (const Type other : {Type::f16, Type::f32, Type::f64}) {
        if (size_of(other) == size_of(spec.type)) spec.type = other;
      }
      break;
    case Field::interleave: spec.interleave = Interleave::none; break;
    case Field::swizzle: spec.swizzle = Swizzle::none; break;
    case Field::fill: spec.fill = spec.fill == Fill::zero ? Fill::nan : Fill::zero; break;
    case Field::rank: spec.rank = std::min(spec.rank + 1, k_max_rank); break;
    default: break;
  }
  return spec;
}

/// Calls launch(map, the job's address, shape) for each job, with a block of its own.
template <typename Launch>
void launch_each(const Staged& staged, const Launch& launch) {
  Shape shape = staged.shape;
  shape.grid.x = 1;
  for (std::size_t i = 0; i < staged.host_maps.size(); ++i) {
    CUtensorMap map = staged.host_maps[i];
    launch(map, CUdeviceptr{staged.jobs + i * sizeof(BlockJob)}, shape);
  }
}

/// Makes a map by way of other maps and other addresses, none of which may leave a trace in it.
void encode_with_history(CUtensorMap& map, const Copy& copy, CUdeviceptr tensor,
                         const std::vector<CUdeviceptr>& decoys) {
  Random random(copy.base_offset + copy.shared_offset, copy.reach + copy.map.box_bytes());
  const auto somewhere = [&] {
    if (random.one_in(4)) return tensor;
    return decoys.at(random.below(decoys.size())) + CUdeviceptr{random.below(9)} * copy.map.alignment();
  };
  const auto replace = [](CUtensorMap& in, CUdeviceptr address) {
    return driver().tensor_map_replace_address.attempt(&in, reinterpret_cast<void*>(address));
  };
  const int moves = random.pick({0, 0, 1, 1, 2, 3, 6});
  const CUdeviceptr first = moves == 0 ? tensor : somewhere();
  std::array<CUtensorMap, 2> others{};
  CUtensorMap& made = random.one_in(2) ? map : others[0];
  if (random.one_in(2)) try_encode(random.one_in(2) ? made : others[1], near_twin(random, copy.map), first);
  encode(made, copy.map, first);
  if (random.one_in(4)) try_encode(others[1], near_twin(random, copy.map), first);
  CUtensorMap copied = made;
  CUtensorMap& moved = random.one_in(2) ? made : copied;
  for (int left = moves; left > 0; --left)
    expect_result(CUDA_SUCCESS, replace(moved, left == 1 ? tensor : somewhere()), "replacing the address");
  if (random.one_in(4)) {
    expect_result(CUDA_ERROR_INVALID_VALUE, replace(moved, decoys[0] + random.pick({1, 4, 8})),
                  "an address that is no multiple of 16");
  }
  map = moved;
  others[0] = map;
  replace(others[0], decoys[0]);
}

}  // namespace

void check_replace_address(Context& context) {
  constexpr std::size_t k_decoy_size = k_max_load_reach + k_kib;
  Rig rig(context);
  Resources resources(context);
  std::vector<CUdeviceptr> decoys;
  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::registered,
                                MemoryKind::managed, MemoryKind::pool, MemoryKind::mapped}) {
    if (has_memory(kind)) decoys.push_back(resources.allocate(kind, k_decoy_size).address);
  }
  rig.run(8192, make_any_copy, {.encode = [&](CUtensorMap& map, const Copy& copy, CUdeviceptr tensor) {
            encode_with_history(map, copy, tensor, decoys);
          }});
}

void check_edit(Context& context) {
  Rig rig(context);
  CUfunction edit_kernel = context.kernel("tma_edit", "tma_edit");
  CUfunction copy_kernel = context.kernel(k_tensor_unit, "tma_by_global");
  const Buffer decoy(context, k_max_load_reach);
  const Buffer scratch(context, Rig::k_scratch_size);
  Buffer device_edits(context, Rig::k_max_jobs * sizeof(Edit));
  std::vector<Edit> edits;

  const auto launch = [&](const Staged& staged) {
    device_edits.write(bytes_of(edits));
    edits.clear();
    context.launch(edit_kernel, {.grid = staged.shape.grid, .block = {32}, .stream = staged.shape.stream},
                   staged.maps, device_edits.address());
    context.launch(copy_kernel, staged.shape, staged.maps, staged.jobs, staged.data);
  };
  // Each field alone, and then all of them at once.
  for (int number = 0; number <= static_cast<int>(Field::count); ++number) {
    const auto field = static_cast<Field>(number);
    const auto encode_another = [&](CUtensorMap& map, const Copy& copy, CUdeviceptr tensor) {
      const MapSpec other = differing_in(field, copy.map);
      const bool alone =
          field != Field::count && judge(other, tensor, context.gpu().sm).kind == Judgement::Kind::legal;
      encode(map, alone ? other : MapSpec{.box = {16}},
             alone && field != Field::address ? tensor : decoy.address());
      Edit& edit = edits.emplace_back(edit_towards(copy.map, tensor));
      edit.fields = alone ? bit_of(field) : bit_of(Field::count) - 1;
      edit.in_shared = copy.shared_offset / 128 % 2;
    };
    rig.run(256, make_any_tiled, {.encode = encode_another, .launch = launch, .scratch = scratch.address()});
  }
}

void check_delivery(Context& context) {
  constexpr std::size_t k_constant_maps = 64;
  Rig rig(context);
  Resources resources(context);
  CUfunction by_parameter = context.kernel(k_tensor_unit, "tma_by_parameter");
  CUfunction by_late_parameters = context.kernel(k_tensor_unit, "tma_by_late_parameters");
  CUfunction by_constant = context.kernel(k_tensor_unit, "tma_by_constant");
  CUdeviceptr constant_maps = 0;
  std::size_t constant_bytes = 0;
  driver().module_get_global(&constant_maps, &constant_bytes, context.module(k_tensor_unit),
                             "tma_constant_maps");
  const auto run = [&](std::size_t batches, const std::function<void(const Staged&)>& launch) {
    rig.run(batches * k_constant_maps, make_any_copy, {.launch = launch, .batch_size = k_constant_maps});
  };

  const auto as_parameters = [&](const Staged& staged) {
    launch_each(staged, [&](const CUtensorMap& map, CUdeviceptr job, const Shape& shape) {
      context.launch(by_parameter, shape, map, job, staged.data);
    });
  };
  run(2, as_parameters);
  for (const std::uint8_t which : {std::uint8_t{0}, std::uint8_t{4}}) {
    run(1, [&](const Staged& staged) {
      launch_each(staged, [&](const CUtensorMap& map, CUdeviceptr job, const Shape& shape) {
        const std::uint8_t shift = 2;
        context.launch(by_late_parameters, shape, which, which ? staged.host_maps[0] : map, shift,
                       which ? map : staged.host_maps[0], job, staged.data);
      });
    });
  }
  run(2, [&](const Staged& staged) {
    driver().memcpy_htod_async(constant_maps, staged.host_maps.data(), staged.host_maps.size_bytes(),
                               staged.shape.stream);
    context.launch(by_constant, staged.shape, staged.jobs, staged.data);
  });
  // The maps that the capture saw are gone by the time that the graph runs.
  run(1, [&](const Staged& staged) {
    CUgraph graph = resources.capture(staged.shape.stream, [&] { as_parameters(staged); });
    driver().graph_launch(resources.instantiate(graph), staged.shape.stream);
  });
}

}  // namespace cumatrix::suite::tma
