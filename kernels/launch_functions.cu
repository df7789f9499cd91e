// targets: 70+
// Kernels whose attributes are known from their text. With `rounds` at 0 they touch no memory.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;

extern "C" {
__constant__ u32 constant_words[100];
}

/// Few registers, and no memory of its own. It tells which virtual architecture it was compiled for.
extern "C" __global__ void lean(u32* out, u32 rounds) {
  if (rounds != 0) *out = __CUDA_ARCH__ / 10;
}

struct Seven {
  u8 bytes[7];
};

/// 5,000 bytes of shared and 1,200 of local memory, and at most 192 threads.
extern "C" __global__ void __launch_bounds__(192)
    bounded(u32* out, u32 rounds, u8 a, double b, u16 c, Seven d) {
  __shared__ u32 shared[1250];
  volatile u32 local[300];
  if (rounds == 0) return;
#pragma unroll 1
  for (u32 i = 0; i < rounds; ++i)
    shared[i % 1250] = local[i % 300] = constant_words[i % 100] + a + c + d.bytes[6];
  __syncthreads();
  *out = shared[*out % 1250] + local[*out % 300] + static_cast<u32>(b);
}

/// So many live values that registers limit how many of its threads fit.
extern "C" __global__ void crowded(u32* out, u32 rounds) {
  constexpr u32 k_values = 72;
  if (rounds == 0) return;
  u32 values[k_values];
#pragma unroll
  for (u32 i = 0; i < k_values; ++i) values[i] = out[i + threadIdx.x];
#pragma unroll 1
  for (u32 round = 0; round < rounds; ++round) {
#pragma unroll
    for (u32 i = 0; i < k_values; ++i) values[i] = values[i] * values[(i + 1) % k_values] + round;
  }
#pragma unroll
  for (u32 i = 0; i < k_values; ++i) out[i + threadIdx.x] = values[i];
}
