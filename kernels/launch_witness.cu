// targets: 70+
// The kernels of random programs. Each looks at how far all other work has come when it starts and when
// it ends, and in between waits at its gate.

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 k_works = 64;
constexpr u32 k_runs = 3;
constexpr u32 k_slot = 512;

/// As in src/suite/launch/programs/script.hpp. It lies in host memory.
struct Board {
  u64 limit;
  u64 marks[k_works];
  u32 linger[k_works];
  u8 open[k_works];
  u8 arrived[k_works];
  u8 runs[k_works];
  u8 seen[k_works][k_runs][2][k_works];
  u8 gave_up;
};

namespace {

__device__ u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ void witness(volatile Board* board, u8* slot, u32 work, u32 term) {
  if (blockIdx.x + blockIdx.y + blockIdx.z != 0 || work >= k_works) return;
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 threads = blockDim.x * blockDim.y * blockDim.z;
  const u32 runs = board->runs[work];
  const u32 run = min(runs, k_runs - 1);
  const auto look = [&](u32 moment) {
#pragma unroll 1
    for (u32 other = thread; other < k_works; other += threads) {
      const u64 mark = board->marks[other];
      if (mark != 0) board->seen[work][run][moment][other] = *reinterpret_cast<const volatile u8*>(mark);
    }
    __syncthreads();
  };

  look(0);
  if (thread == 0) {
    board->arrived[work] = run + 1;
    const u64 start = nanoseconds();
    while (board->open[work] <= run) {
      if (nanoseconds() - start <= board->limit) continue;
      board->gave_up = 1;
      break;
    }
    const u64 end = nanoseconds() + board->linger[work];
    while (nanoseconds() < end) {
    }
  }
  __syncthreads();
  look(1);

  // The bytes tell the shape of the launch too.
  u32 shared;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
  const u32 sides[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z, shared};
  for (const u32 side : sides) term = (term + side) * 2654435761U;
#pragma unroll 1
  for (u32 i = thread; i < k_slot; i += threads) slot[i] = (i + 1) * (i + 77) * (term | 1) >> 25;
  __threadfence_system();
  __syncthreads();
  if (thread == 0) board->runs[work] = runs + 1;
}

}  // namespace

extern "C" __global__ void witness_a(Board* board, u8* slot, u32 work, u32 term) {
  witness(board, slot, work, term);
}

extern "C" __global__ void witness_b(Board* board, u8* slot, u32 work, u32 term) {
  witness(board, slot, work, ~term);
}
