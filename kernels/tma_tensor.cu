// targets: 90+
// Tensor copies, one a block. The kernels pass coordinates on and move shared memory as it lies: all
// address arithmetic is the copy engine's.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

template <int Alignment>
struct alignas(Alignment) AlignedMap {
  u64 words[16];
};
using TensorMap = AlignedMap<64>;

enum Action : u16 {
  load,
  load_im2col,
  store,
  store_im2col,
  add,
  lesser,
  greater,
  inc,
  dec,
  all_of,
  any_of,
  odd_of
};

// As src/suite/tma/copy.hpp has it.
struct BlockJob {
  int origin[5];
  u16 offsets[3];
  u16 action;
  u16 rank;
  u16 mask;
  u32 shared_offset;
  u32 barrier_bytes;
  u32 window;
  u32 data_offset;
};

constexpr u32 k_poison = 0xCDCDCDCD;

extern __shared__ u8 dynamic_shared[];

__constant__ TensorMap tma_constant_maps[64];

__device__ u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

// Swizzling acts on absolute addresses, and repeats every 1024 bytes at most.
__device__ uint4* window_of(const BlockJob& job) {
  return reinterpret_cast<uint4*>(dynamic_shared + (-shared_address(dynamic_shared) & 1023) +
                                  job.shared_offset);
}

// Counts polls rather than time, which also passes while another process has the GPU.
__device__ bool completes(u32 barrier) {
  for (int poll = 0; poll < 1 << 21; ++poll) {
    u32 done;
    asm volatile(
        "{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(barrier)
        : "memory");
    if (done) return true;
    __nanosleep(50);
  }
  return false;
}

// Every instruction below takes these operands, and names those that it needs.
#define ISSUE(text)                                                                              \
  asm volatile(text ::"l"(map), "r"(tile), "r"(barrier), "r"(job.origin[0]), "r"(job.origin[1]), \
               "r"(job.origin[2]), "r"(job.origin[3]), "r"(job.origin[4]), "h"(job.offsets[0]),  \
               "h"(job.offsets[1]), "h"(job.offsets[2]), "h"(job.mask)                           \
               : "memory")
#define AT_1 "[%0, {%3}]"
#define AT_2 "[%0, {%3, %4}]"
#define AT_3 "[%0, {%3, %4, %5}]"
#define AT_4 "[%0, {%3, %4, %5, %6}]"
#define AT_5 "[%0, {%3, %4, %5, %6, %7}]"
#define OFFSETS_3 "{%8}"
#define OFFSETS_4 "{%8, %9}"
#define OFFSETS_5 "{%8, %9, %10}"

// Compute capability 12 emulates a load to the cluster's space in software. CUDA 12.8, the first for it, can
// name the block's own.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define OWN_SHARED "shared::cta"
#else
#define OWN_SHARED "shared::cluster"
#endif

#define TO_SHARED(n, space, mode) \
  "cp.async.bulk.tensor." #n "d." space ".global." mode ".mbarrier::complete_tx::bytes"
#define LOAD(n, unused) TO_SHARED(n, OWN_SHARED, "tile") " [%1], " AT_##n ", [%2];"
#define MULTICAST(n, unused) \
  TO_SHARED(n, "shared::cluster", "tile") ".multicast::cluster [%1], " AT_##n ", [%2], %11;"
#define LOAD_IM2COL(n, unused) TO_SHARED(n, OWN_SHARED, "im2col") " [%1], " AT_##n ", [%2], " OFFSETS_##n ";"
#define STORE(n, mode) "cp.async.bulk.tensor." #n "d.global.shared::cta." mode ".bulk_group " AT_##n ", [%1];"
#define REDUCE(n, op) \
  "cp.reduce.async.bulk.tensor." #n "d.global.shared::cta." op ".tile.bulk_group " AT_##n ", [%1];"

#define FROM_RANK_3(FORM, word)            \
  if (job.rank == 3) ISSUE(FORM(3, word)); \
  if (job.rank == 4) ISSUE(FORM(4, word)); \
  if (job.rank == 5) ISSUE(FORM(5, word))
#define ANY_RANK(FORM, word)               \
  if (job.rank == 1) ISSUE(FORM(1, word)); \
  if (job.rank == 2) ISSUE(FORM(2, word)); \
  FROM_RANK_3(FORM, word)

__device__ __noinline__ void issue(const void* map, BlockJob job, u32 tile, u32 barrier) {
  switch (job.action) {
    case load: ANY_RANK(LOAD, ""); break;
    case load_im2col: FROM_RANK_3(LOAD_IM2COL, ""); break;
    case store: ANY_RANK(STORE, "tile"); break;
    case store_im2col: FROM_RANK_3(STORE, "im2col_no_offs"); break;
    case add: ANY_RANK(REDUCE, "add"); break;
    case lesser: ANY_RANK(REDUCE, "min"); break;
    case greater: ANY_RANK(REDUCE, "max"); break;
    case inc: ANY_RANK(REDUCE, "inc"); break;
    case dec: ANY_RANK(REDUCE, "dec"); break;
    case all_of: ANY_RANK(REDUCE, "and"); break;
    case any_of: ANY_RANK(REDUCE, "or"); break;
    case odd_of: ANY_RANK(REDUCE, "xor"); break;
  }
}

// Poisons the window and arms the barrier for `bytes`.
__device__ void prepare_load(const BlockJob& job, u32 barrier, u32 bytes) {
  uint4* window = window_of(job);
  for (u32 i = threadIdx.x; i < job.window / 16; i += blockDim.x)
    window[i] = {k_poison, k_poison, k_poison, k_poison};
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Writes the window as it lies, and then 16 bytes that are zero if the barrier completed.
__device__ void finish_load(const BlockJob& job, u32 barrier, u8* output) {
  const u32 stuck = __syncthreads_or(threadIdx.x == 0 && !completes(barrier)) ? ~0u : 0u;
  const uint4* window = window_of(job);
  uint4* dump = reinterpret_cast<uint4*>(output);
  for (u32 i = threadIdx.x; i < job.window / 16; i += blockDim.x) dump[i] = window[i];
  if (threadIdx.x == 0) dump[job.window / 16] = {stuck, stuck, stuck, stuck};
}

__device__ void run_job(const void* map, BlockJob job, u8* data) {
  __shared__ u64 barrier_word;
  const u32 barrier = shared_address(&barrier_word);
  uint4* window = window_of(job);
  const bool loads = job.action < store;
  if (loads) {
    prepare_load(job, barrier, job.barrier_bytes);
  } else {
    const uint4* source = reinterpret_cast<const uint4*>(data + job.data_offset);
    for (u32 i = threadIdx.x; i < job.window / 16; i += blockDim.x) window[i] = source[i];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x == 0) issue(map, job, shared_address(window), barrier);
  if (loads) {
    finish_load(job, barrier, data + job.data_offset);
  } else if (threadIdx.x == 0) {
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
  }
}

// A map in global memory may have been rewritten since the engine cached it. The fence came with CUDA 12.3.
__device__ const void* acquired(const TensorMap* map) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
  if (threadIdx.x == 0)
    asm volatile("fence.proxy.tensormap::generic.acquire.sys [%0], 128;" ::"l"(map) : "memory");
#endif
  return map;
}

extern "C" __global__ void tma_by_global(const TensorMap* maps, const BlockJob* jobs, u8* data) {
  run_job(acquired(maps + blockIdx.x), jobs[blockIdx.x], data);
}

extern "C" __global__ void tma_by_constant(const BlockJob* jobs, u8* data) {
  run_job(tma_constant_maps + blockIdx.x, jobs[blockIdx.x], data);
}

extern "C" __global__ void tma_by_parameter(const __grid_constant__ TensorMap map, const BlockJob* job,
                                            u8* data) {
  run_job(&map, *job, data);
}

// CUDA 13 declares its map with this alignment and CUDA 12 with 64. After a byte, that moves the parameter.
extern "C" __global__ void tma_by_late_parameters(u8 which, const __grid_constant__ TensorMap first, u8 shift,
                                                  const __grid_constant__ AlignedMap<128> second,
                                                  const BlockJob* job, u8* data) {
  run_job(which >> shift ? static_cast<const void*>(&second) : &first, *job, data);
}

// A cluster a job. One block issues the load; each block dumps its own window, one after another.
extern "C" __global__ void tma_multicast(const TensorMap* maps, const BlockJob* jobs, u8* data) {
  __shared__ u64 barrier_word;
  const u32 barrier = shared_address(&barrier_word);
  u32 cluster, block, blocks;
  asm("mov.u32 %0, %%clusterid.x; mov.u32 %1, %%cluster_ctarank; mov.u32 %2, %%cluster_nctarank;"
      : "=r"(cluster), "=r"(block), "=r"(blocks));
  const BlockJob job = jobs[cluster];
  const void* map = acquired(maps + cluster);
  const u32 tile = shared_address(window_of(job));

  prepare_load(job, barrier, job.mask >> block & 1 ? job.barrier_bytes : 0);
  asm volatile("fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;" ::
                   : "memory");
  if (threadIdx.x == 0 && block == cluster % blocks) {
    ANY_RANK(MULTICAST, "");
  }
  // Blocks outside the mask look only when the others have their tile, so that a stray copy would show.
  if (threadIdx.x == 0) completes(barrier);
  __syncthreads();
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  finish_load(job, barrier, data + job.data_offset + block * (job.window + 16));
}
