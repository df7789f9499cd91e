// targets: 70+
// Kernels of the launch checks. Each stays inside its buffers even if it is launched in another
// shape than was asked for, so that a wrong launch gives wrong bytes and no fault.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

namespace {

__device__ u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Waits until `*counter` reaches `target`; false if `limit` nanoseconds pass first.
__device__ bool wait_for(const volatile u32* counter, u32 target, u64 limit) {
  const u64 start = nanoseconds();
  while (*counter < target) {
    if (nanoseconds() - start > limit) return *counter >= target;
  }
  return true;
}

__device__ void linger(u64 duration) {
  const u64 start = nanoseconds();
  while (nanoseconds() - start < duration) {
  }
}

}  // namespace

/// Adds each thread's coordinates to its own word, so one that runs twice shows too. Threads before
/// `first` do nothing, and those past the last word count themselves in the word after it.
extern "C" __global__ void mark_threads(u64* marks, u64 first, u64 count) {
  const u64 block = (u64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const u64 thread =
      ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (thread < first) return;
  u64 mark = 1;
  const u32 coordinates[] = {blockIdx.z, blockIdx.y, blockIdx.x, threadIdx.z, threadIdx.y, threadIdx.x};
  for (const u32 coordinate : coordinates) mark = mark * 1000003 + coordinate;
  atomicAdd(marks + min(thread - first, count), mark);
}

extern "C" __global__ void echo_scalars(u64* out, u8 a, u64 b, u16 c, float d, u8 e, double f, u32 g, u8 h,
                                        u8 i, u16 j, const void* k, u32 l, u64 m, u16 n, u32 o, u64 p, u8 q) {
  const u64 values[] = {a,
                        b,
                        c,
                        __float_as_uint(d),
                        e,
                        static_cast<u64>(__double_as_longlong(f)),
                        g,
                        h,
                        i,
                        j,
                        reinterpret_cast<u64>(k),
                        l,
                        m,
                        n,
                        o,
                        p,
                        q};
  for (const u64 value : values) *out++ = value;
}

struct Padded {
  u8 a;
  u64 b;
  u16 c;
};

template <int alignment>
struct alignas(alignment) Aligned {
  u64 words[alignment / 8];
};

/// The single bytes push each structure off its alignment, unless the driver pads as the compiler did.
extern "C" __global__ void echo_structures(u64* out, u8 a, Padded b, u8 c, Aligned<16> d, u8 e, Aligned<64> f,
                                           u8 g, Aligned<128> h, u8 i) {
  const u64 values[] = {a, b.a, b.b, b.c, c, e, g, i};
  for (const u64 value : values) *out++ = value;
  for (const u64 word : d.words) *out++ = word;
  for (const u64 word : f.words) *out++ = word;
  for (const u64 word : h.words) *out++ = word;
}

template <typename Element, int count>
struct Row {
  Element elements[count];

  __device__ void echo(u8*& out) const {
    for (u32 i = 0; i < sizeof elements; ++i) *out++ = reinterpret_cast<const u8*>(elements)[i];
  }
};

/// Structures that fill no whole word, the last of them included.
extern "C" __global__ void echo_rows(u8* out, Row<u8, 3> a, Row<u16, 3> b, Row<u8, 5> c, Row<u32, 3> d,
                                     Row<u8, 13> e, Row<u64, 3> f, Row<u16, 9> g, Row<u8, 7> h) {
  a.echo(out), b.echo(out), c.echo(out), d.echo(out), e.echo(out), f.echo(out), g.echo(out), h.echo(out);
}

/// With the pointer, the 4096 bytes that every driver takes.
struct Block {
  u8 bytes[4088];
};

extern "C" __global__ void echo_block(u8* out, const __grid_constant__ Block block) {
#pragma unroll 1
  for (u32 i = threadIdx.x; i < sizeof block; i += blockDim.x) out[i] = block.bytes[i];
}

/// Reverses `size` bytes through dynamic shared memory, and reports how much of that it was given.
extern "C" __global__ void reverse_in_shared(u8* out, u32* given, const u8* in, u32 size) {
  extern __shared__ u8 dynamic[];
  u32 available;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(available));
  *given = available;
  if (available < size) return;
  // Late writers make a missing barrier show.
  if (threadIdx.x >= 32) linger(5000);
#pragma unroll 1
  for (u32 i = threadIdx.x; i < size; i += blockDim.x) dynamic[i] = in[i];
  __syncthreads();
#pragma unroll 1
  for (u32 i = threadIdx.x; i < size; i += blockDim.x) out[i] = dynamic[size - 1 - i];
}

/// Eight results a thread. The block's last warp may be partial.
extern "C" __global__ void warp_operations(u32* out, const u32* in, u32 threads) {
  if (blockDim.x != threads) return;
  const u32 lane = threadIdx.x % 32;
  const u32 lanes = min(32U, threads - (threadIdx.x - lane));
  const u32 mask = 0xFFFFFFFFU >> (32 - lanes);
  const u32 value = in[threadIdx.x];
  out += threadIdx.x * 8;
  out[0] = __shfl_sync(mask, value, (lane + 1) % lanes);
  out[1] = __shfl_up_sync(mask, value, 3);
  out[2] = __ballot_sync(mask, value & 1);
  out[3] = __any_sync(mask, value % 32 == 0) != 0;
  out[4] = __all_sync(mask, value % 32 != 1) != 0;
  out[5] = __match_any_sync(mask, value % 4);
  out[6] = __syncthreads_count(value & 2);
  out[7] = __syncthreads_or(value % 64 == 0) != 0;
}

/// Holds its stream until gate[0] is set and for `delay` more; sets gate[1] if it gave up.
extern "C" __global__ void hold(volatile u32* gate, u64 delay, u64 limit) {
  if (!wait_for(gate, 1, limit)) gate[1] = 1;
  linger(delay);
}

/// One link of a chain whose value tells the order of its links.
extern "C" __global__ void advance(u64* state, u64 term) {
  *state = *state * 6364136223846793005ULL + term;
}

/// In each phase every block publishes a value, and after a barrier across the grid adds up all of
/// them. counters[0] is the barrier; counters[1] is set if a wait gave up.
extern "C" __global__ void sum_across_grid(u64* sums, volatile u64* published, u32* counters, u32 blocks,
                                           u32 phases, u64 limit) {
  if (threadIdx.x != 0 || blockIdx.x >= blocks) return;
  u64 sum = sums[blockIdx.x];
  for (u32 phase = 0; phase < phases; ++phase) {
    volatile u64* row = published + phase * blocks;
    row[blockIdx.x] = sum * (2 * blockIdx.x + 1) + phase;
    __threadfence();
    atomicAdd(counters, 1);
    if (!wait_for(counters, (phase + 1) * blocks, limit)) {
      counters[1] = 1;
      return;
    }
    __threadfence();
    sum = 0;
#pragma unroll 1
    for (u32 block = 0; block < blocks; ++block) sum += row[block];
  }
  sums[blockIdx.x] = sum;
}

extern "C" __global__ void record_multiprocessor(u32* out, u32 blocks) {
  u32 id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  // Blocks that stay a while spread over all that they may use.
  linger(20000);
  if (blockIdx.x < blocks) out[blockIdx.x] = id;
}

struct Operands {
  double wide[5];
  float narrow[6];
};

struct Results {
  double wide[4];
  float narrow[5];
  u32 half;
  int truncated;
  u32 high_product;
};

extern "C" __global__ void calculate(Results* results, const Operands* operands, u32 count) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const double* w = operands[i].wide;
  const float* n = operands[i].narrow;
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(n[5]));
  results[i] = {
      {__fma_rn(w[0], w[1], w[2]), __dmul_rn(w[3], w[4]), __ddiv_rn(w[3], w[4]), __dsqrt_rn(fabs(w[3]))},
      {__fmaf_rn(n[0], n[1], n[2]), __fmul_rn(n[3], n[4]), __fdiv_rn(n[3], n[4]), __fsqrt_rn(fabsf(n[3])),
       __double2float_rn(w[4])},
      half,
      __float2int_rz(n[5]),
      __umulhi(__float_as_uint(n[3]), __float_as_uint(n[4]))};
}

extern "C" __global__ void raise_trap() {
  asm volatile("trap;");
}
