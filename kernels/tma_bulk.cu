// targets: 90+
// Linear bulk copies and reductions, and the tiled copy whose speed is reported.

using u8 = unsigned char;
using u32 = unsigned;
using u64 = unsigned long long;

// Compute capability 12 emulates a load to the cluster's space in software. CUDA 12.8, the first for it, can
// name the block's own.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define OWN_SHARED "shared::cta"
#else
#define OWN_SHARED "shared::cluster"
#endif

struct alignas(64) TensorMap {
  u64 words[16];
};

extern __shared__ uint4 stages[];

__device__ u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

__device__ void make_barrier(u64& barrier) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(&barrier)) : "memory");
}

__device__ void expect_bytes(u64& barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)),
               "r"(bytes)
               : "memory");
}

// Gives up after many polls. The caller then writes nothing more, which the host sees.
__device__ bool completes(u64& barrier, u32 phase) {
  for (int poll = 0; poll < 1 << 22; ++poll) {
    u32 done;
    asm volatile(
        "{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(shared_address(&barrier)), "r"(phase)
        : "memory");
    if (done) return true;
    __nanosleep(20);
  }
  return false;
}

__device__ void show_to_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ void finish_stores() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

__device__ void meet_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__device__ void copy_by_threads(void* to, const void* from, u32 bytes) {
  for (u32 i = threadIdx.x; i < bytes / 16; i += blockDim.x) {
    static_cast<uint4*>(to)[i] = static_cast<const uint4*>(from)[i];
  }
  show_to_engine();
  __syncthreads();
}

enum Mode { engine_loads, engine_stores, engine_does_both };

// Moves `pieces` pieces through a ring of `depth` stages. Each stage's barrier is used again, phase by phase.
extern "C" __global__ void bulk_pipeline(const u8* from, u8* to, u32 piece, u32 pieces, u32 depth, u32 mode) {
  __shared__ u64 full[4];
  const auto stage = [&](u32 i) { return stages + i % depth * (piece / 16); };
  const auto fetch = [&](u32 i) {
    if (i >= pieces) return;
    if (mode == engine_stores) {
      copy_by_threads(stage(i), from + i * piece, piece);
    } else if (threadIdx.x == 0) {
      expect_bytes(full[i % depth], piece);
      asm volatile(
          "cp.async.bulk." OWN_SHARED
          ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(stage(i))),
          "l"(from + i * piece), "r"(piece), "r"(shared_address(&full[i % depth]))
          : "memory");
    }
  };
  if (threadIdx.x < depth) make_barrier(full[threadIdx.x]);
  show_to_engine();
  __syncthreads();
  for (u32 i = 0; i < depth; ++i) fetch(i);
  for (u32 i = 0; i < pieces; ++i) {
    if (!__syncthreads_and(mode == engine_stores || completes(full[i % depth], i / depth % 2))) return;
    if (mode == engine_loads) {
      copy_by_threads(to + i * piece, stage(i), piece);
    } else if (threadIdx.x == 0) {
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to + i * piece),
                   "r"(shared_address(stage(i))), "r"(piece)
                   : "memory");
      finish_stores();
    }
    __syncthreads();
    fetch(i + depth);
  }
}

// In the order of reductions() in src/suite/tma/reduce_model.cpp.
// clang-format off
#define CLUSTER_REDUCTIONS(X) \
  X(0, "add.u32") X(1, "add.s32") X(2, "add.u64") X(3, "min.u32") X(4, "min.s32") X(5, "max.u32") \
  X(6, "max.s32") X(7, "inc.u32") X(8, "dec.u32") X(9, "and.b32") X(10, "or.b32") X(11, "xor.b32")
#define GLOBAL_REDUCTIONS(X) \
  CLUSTER_REDUCTIONS(X) X(12, "add.noftz.f16") X(13, "add.noftz.bf16") X(14, "add.f32") \
  X(15, "min.u64") X(16, "min.s64") X(17, "min.f16") X(18, "min.bf16") \
  X(19, "max.u64") X(20, "max.s64") X(21, "max.f16") X(22, "max.bf16") \
  X(23, "and.b64") X(24, "or.b64") X(25, "xor.b64") X(26, "add.f64")
// clang-format on

// Each block reduces a piece of its own into the one piece at `to`.
extern "C" __global__ void bulk_reduce(const u8* from, u8* to, u32 piece, int form) {
  copy_by_threads(stages, from + blockIdx.x * piece, piece);
  if (threadIdx.x != 0) return;
#define TO_GLOBAL(number, operation)                                             \
  if (form == number) {                                                          \
    asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." operation \
                 " [%0], [%1], %2;" ::"l"(to),                                   \
                 "r"(shared_address(stages)), "r"(piece)                         \
                 : "memory");                                                    \
  }
  GLOBAL_REDUCTIONS(TO_GLOBAL)
  finish_stores();
}

// One cluster. Each block holds its piece of `held`, and the block before it copies (form -1) or reduces its
// piece of `sent` into that.
extern "C" __global__ void bulk_exchange(const u8* sent, u8* held, u32 piece, int form) {
  __shared__ u64 arrived;
  uint4* inbox = stages + piece / 16;
  if (threadIdx.x == 0) {
    make_barrier(arrived);
    expect_bytes(arrived, piece);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  copy_by_threads(stages, sent + blockIdx.x * piece, piece);
  copy_by_threads(inbox, held + blockIdx.x * piece, piece);
  meet_cluster();
  if (threadIdx.x == 0) {
    const auto in_next_block = [](const void* ours) {
      u32 theirs;
      asm("mapa.shared::cluster.u32 %0, %1, %2;"
          : "=r"(theirs)
          : "r"(shared_address(ours)), "r"((blockIdx.x + 1) % gridDim.x));
      return theirs;
    };
#define SEND(instruction)                                                            \
  asm volatile(instruction " [%0], [%1], %2, [%3];" ::"r"(in_next_block(inbox)),     \
               "r"(shared_address(stages)), "r"(piece), "r"(in_next_block(&arrived)) \
               : "memory");
#define TO_CLUSTER(number, operation) \
  if (form == number)                 \
  SEND("cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes." operation)
    if (form == -1) SEND("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes")
    CLUSTER_REDUCTIONS(TO_CLUSTER)
  }
  if (__syncthreads_and(completes(arrived, 0))) copy_by_threads(held + blockIdx.x * piece, inbox, piece);
  // A block's memory must outlive the copy that reads it.
  meet_cluster();
}

// A block moves one tile of 4 rows of 256 words. Many small blocks keep more in flight than a pipeline does.
extern "C" __global__ void tma_copy(const __grid_constant__ TensorMap from,
                                    const __grid_constant__ TensorMap to) {
  __shared__ alignas(128) u32 tile[4][256];
  __shared__ u64 full;
  if (threadIdx.x != 0) return;
  const u32 row = blockIdx.x * 4;
  make_barrier(full);
  show_to_engine();
  expect_bytes(full, sizeof tile);
  asm volatile("cp.async.bulk.tensor.2d." OWN_SHARED
               ".global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, "
               "%3}], [%4];" ::"r"(shared_address(tile)),
               "l"(&from), "r"(0), "r"(row), "r"(shared_address(&full))
               : "memory");
  if (!completes(full, 0)) return;
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&to),
               "r"(0), "r"(row), "r"(shared_address(tile))
               : "memory");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

__device__ u64 own_word() {
  return static_cast<u64>(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ u64 pattern(u64 value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

extern "C" __global__ void tma_pattern(u64* words, u64 seed) {
  words[own_word()] = pattern(seed + own_word());
}

extern "C" __global__ void tma_count_wrong(const u64* words, u64 seed, u32* wrong) {
  if (words[own_word()] != pattern(seed + own_word())) atomicAdd(wrong, 1);
}
