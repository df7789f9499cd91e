// targets: 70+
// Kernels of the memory checks, and the two that most checks use to write and change bytes.

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

namespace {

struct alignas(16) Vector {
  u64 low;
  u64 high;
};

constexpr u32 k_elements = 256;

__device__ u64 first_index() {
  return u64{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ u64 index_step() {
  return u64{gridDim.x} * blockDim.x;
}

}  // namespace

/// SplitMix64's output for `seed`, each word reached directly by its index.
extern "C" __global__ void write_pattern(u8* bytes, u64 size, u64 seed) {
#pragma unroll 1
  for (u64 i = first_index(); i < size; i += index_step()) {
    u64 word = seed + (i / 8 + 1) * 0x9E3779B97F4A7C15ULL;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ULL;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBULL;
    bytes[i] = static_cast<u8>((word ^ (word >> 31)) >> (i % 8 * 8));
  }
}

/// Steps with different terms do not commute, so the result tells the order in which they ran.
extern "C" __global__ void step_bytes(u8* to, const u8* from, u64 size, u32 term) {
#pragma unroll 1
  for (u64 i = first_index(); i < size; i += index_step()) to[i] = static_cast<u8>(from[i] * 3 + term);
}

extern "C" __global__ void copy_vectors(Vector* __restrict__ to, const Vector* __restrict__ from, u64 count) {
  const u64 i = first_index();
  if (i < count) to[i] = from[i];
}

extern "C" {
__constant__ Vector constant_table[k_elements];
}

/// Sends 256 elements through each of the four state spaces, each with its own permutation.
template <typename Element>
__device__ u8* through_spaces(u8* output, const void* input, void* scratch, u32 shift) {
  Element* out = reinterpret_cast<Element*>(output);
  const Element* in = static_cast<const Element*>(input);
  Element* shared = static_cast<Element*>(scratch);
  const u32 t = threadIdx.x;

  out[t] = in[k_elements - 1 - t];

  __syncthreads();
  shared[t] = in[t];
  __syncthreads();
  out[k_elements + t] = shared[(t + shift) % k_elements];

  // Indices known only at run time keep the array out of registers.
  Element local[16];
#pragma unroll 1
  for (u32 k = 0; k < 16; ++k) local[k] = in[t / 16 * 16 + k];
  out[2 * k_elements + t] = local[(t + shift) % 16];

  out[3 * k_elements + t] = reinterpret_cast<const Element*>(constant_table)[t ^ 1];
  return output + 4 * k_elements * sizeof(Element);
}

extern "C" __global__ void load_and_store(u8* out, const void* in, u32 shift) {
  __shared__ Vector scratch[k_elements];
  out = through_spaces<Vector>(out, in, scratch, shift);
  out = through_spaces<u64>(out, in, scratch, shift);
  out = through_spaces<u32>(out, in, scratch, shift);
  out = through_spaces<unsigned short>(out, in, scratch, shift);
  through_spaces<u8>(out, in, scratch, shift);
}

struct Totals {
  u64 wide_sum;
  u32 sum;
  int least;
  u32 greatest;
  u32 all_bits;
  u32 any_bits;
  u32 parity;
  u32 count;
  u32 product;
  u32 exchanged;
  u32 exchanged_sum;
  float float_sum;
  u32 unused;
};

// The scope is part of each function's name, hence a macro.
#define ACCUMULATE(scope, totals, value)                                                        \
  do {                                                                                          \
    atomicAdd##scope(&(totals)->wide_sum, u64{value} << 8);                                     \
    atomicAdd##scope(&(totals)->sum, value);                                                    \
    atomicMin##scope(&(totals)->least, static_cast<int>(value));                                \
    atomicMax##scope(&(totals)->greatest, value);                                               \
    atomicAnd##scope(&(totals)->all_bits, (value) | 0x0F0F0F0FU);                               \
    atomicOr##scope(&(totals)->any_bits, (value) & 0x33333333U);                                \
    atomicXor##scope(&(totals)->parity, value);                                                 \
    atomicInc##scope(&(totals)->count, 99U);                                                    \
    atomicAdd##scope(&(totals)->exchanged_sum, atomicExch##scope(&(totals)->exchanged, value)); \
    atomicAdd##scope(&(totals)->float_sum, static_cast<float>((value) % 256));                  \
    /* Each lost race is another thread's success, which bounds the retries. */                 \
    u32 seen = 0;                                                                               \
    for (u64 left = index_step() + 1; threadIdx.x % 32 == 0 && left > 0; --left) {              \
      const u32 found = atomicCAS##scope(&(totals)->product, seen, seen * ((value) | 1));       \
      if (found == seen) break;                                                                 \
      seen = found;                                                                             \
    }                                                                                           \
  } while (false)

/// totals[0] is at device scope, totals[1] at system scope, and totals[2 + block] in shared memory.
extern "C" __global__ void accumulate(Totals* totals, const u32* values) {
  __shared__ Totals of_block;
  if (threadIdx.x == 0) of_block = totals[2 + blockIdx.x];
  __syncthreads();
  const u32 value = values[first_index()];
  ACCUMULATE(, totals, value);
  ACCUMULATE(_system, totals + 1, value);
  ACCUMULATE(_block, &of_block, value);
  __syncthreads();
  if (threadIdx.x == 0) totals[2 + blockIdx.x] = of_block;
}
