// targets: 90a+
// Edits tensor maps on the device, one a block of 32 threads. Needs CUDA 12.3.

using u32 = unsigned;
using u64 = unsigned long long;

struct alignas(128) TensorMap {
  u32 words[32];
};

enum Field { address, extents, strides, box, element_strides, type, interleave, swizzle, fill, rank };

// As src/suite/tma/descriptors.cpp has it.
struct Edit {
  u64 address;
  u64 strides[4];
  u32 extents[5], box[5], element_strides[5];
  u32 rank, type, interleave, swizzle, fill;
  u32 fields;
  u32 in_shared;

  __device__ bool changes(Field field) const { return fields >> field & 1; }
};

// Before CUDA 12.5 the instruction took a stride in units of 16 bytes.
constexpr int k_stride_shift = __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1205 ? 4 : 0;

#define REPLACE(field, width, operands, ...)                                                               \
  if constexpr (InShared) {                                                                                \
    asm volatile("tensormap.replace.tile." field ".shared::cta.b1024." width " [%0], " operands            \
                 ";" ::"l"(map),                                                                           \
                 __VA_ARGS__                                                                               \
                 : "memory");                                                                              \
  } else {                                                                                                 \
    asm volatile("tensormap.replace.tile." field ".global.b1024." width " [%0], " operands ";" ::"l"(map), \
                 __VA_ARGS__                                                                               \
                 : "memory");                                                                              \
  }

template <bool InShared, int Dimension>
__device__ void replace_dimensions(u64 map, const Edit& edit) {
  if (edit.changes(extents))
    REPLACE("global_dim", "b32", "%1, %2", "n"(Dimension), "r"(edit.extents[Dimension]))
  if (edit.changes(box)) REPLACE("box_dim", "b32", "%1, %2", "n"(Dimension), "r"(edit.box[Dimension]))
  if (edit.changes(element_strides)) {
    REPLACE("element_stride", "b32", "%1, %2", "n"(Dimension), "r"(edit.element_strides[Dimension]))
  }
  if constexpr (Dimension < 4) {
    if (edit.changes(strides)) {
      REPLACE("global_stride", "b64", "%1, %2", "n"(Dimension),
              "l"(edit.strides[Dimension] >> k_stride_shift))
    }
    replace_dimensions<InShared, Dimension + 1>(map, edit);
  }
}

// These fields take only constants, so each value has an instruction of its own.
template <bool InShared, int Value>
__device__ void replace_choices(u64 map, const Edit& edit) {
  if (edit.changes(type) && edit.type == Value) REPLACE("elemtype", "b32", "%1", "n"(Value))
  if constexpr (Value < 4) {
    if (edit.changes(swizzle) && edit.swizzle == Value) REPLACE("swizzle_mode", "b32", "%1", "n"(Value))
  }
  if constexpr (Value < 3) {
    if (edit.changes(interleave) && edit.interleave == Value)
      REPLACE("interleave_layout", "b32", "%1", "n"(Value))
  }
  if constexpr (Value < 2) {
    if (edit.changes(fill) && edit.fill == Value) REPLACE("fill_mode", "b32", "%1", "n"(Value))
  }
  if constexpr (Value < 12) replace_choices<InShared, Value + 1>(map, edit);
}

template <bool InShared>
__device__ void replace_fields(u64 map, const Edit& edit) {
  if (edit.changes(address)) REPLACE("global_address", "b64", "%1", "l"(edit.address))
  if (edit.changes(rank)) REPLACE("rank", "b32", "%1", "r"(edit.rank - 1))
  replace_dimensions<InShared, 0>(map, edit);
  replace_choices<InShared, 0>(map, edit);
}

extern "C" __global__ void tma_edit(TensorMap* maps, const Edit* edits) {
  __shared__ TensorMap copy;
  const Edit edit = edits[blockIdx.x];
  TensorMap* map = maps + blockIdx.x;
  if (!edit.in_shared) {
    if (threadIdx.x == 0) replace_fields<false>(__cvta_generic_to_global(map), edit);
    asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
    return;
  }
  copy.words[threadIdx.x] = map->words[threadIdx.x];
  __syncwarp();
  if (threadIdx.x == 0) replace_fields<true>(__cvta_generic_to_shared(&copy), edit);
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;" ::"l"(__cvta_generic_to_global(map)),
      "l"(__cvta_generic_to_shared(&copy))
      : "memory");
}
