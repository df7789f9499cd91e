// targets: 80+
// Asynchronous copies from global to shared memory.

using u8 = unsigned char;
using u32 = unsigned int;

/// Each of 128 threads copies into four 16-byte slots of poisoned shared memory: 4, 8 and 16 bytes,
/// then `thread % 17` bytes followed by zeros. The whole of shared memory is the output.
extern "C" __global__ void copy_async(u8* out, const u8* in, u32 poison) {
  constexpr u32 k_size = 128 * 64;
  __shared__ __align__(16) u8 tile[k_size];
#pragma unroll 1
  for (u32 i = threadIdx.x; i < k_size; i += blockDim.x) tile[i] = static_cast<u8>(poison);
  __syncthreads();

  const u32 to = static_cast<u32>(__cvta_generic_to_shared(tile + threadIdx.x * 64));
  const u8* from = in + threadIdx.x * 64;
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(to + 16), "l"(from + 16) : "memory");
  asm volatile("cp.async.commit_group;" ::: "memory");
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to + 32), "l"(from + 32) : "memory");
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to + 48), "l"(from + 48),
               "r"(threadIdx.x % 17)
               : "memory");
  asm volatile("cp.async.commit_group;" ::: "memory");
  asm volatile("cp.async.wait_group 0;" ::: "memory");
  __syncthreads();

#pragma unroll 1
  for (u32 i = threadIdx.x; i < k_size; i += blockDim.x) out[i] = tile[i];
}
