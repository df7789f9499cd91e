// Kernels for the ways in which the Python packages pass arguments and shapes. They need no header.
using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;

struct Padded {
  u8 first;
  u64 second;
  unsigned short third;
};

// Narrow and wide parameters alternate, so that a wrong width or a wrong padding moves what follows.
extern "C" __global__ void echo_scalars(signed char a, double b, unsigned short c, float d, long long e, u8 f,
                                        int g, u64 h, u64* out) {
  out[0] = static_cast<u8>(a);
  out[1] = __double_as_longlong(b);
  out[2] = c;
  out[3] = __float_as_uint(d);
  out[4] = e;
  out[5] = f;
  out[6] = static_cast<u32>(g);
  out[7] = h;
}

extern "C" __global__ void echo_struct(u8 before, Padded padded, u64* out) {
  out[0] = before;
  out[1] = padded.first;
  out[2] = padded.second;
  out[3] = padded.third;
}

// Each thread adds its coordinates to its own slot, so one that runs twice shows as well as one that does
// not.
extern "C" __global__ void mark_threads(u32* out) {
  u32 shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  const u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 marks[] = {blockIdx.z,  blockIdx.y,  blockIdx.x,  threadIdx.z,
                       threadIdx.y, threadIdx.x, shared_bytes};
  u32* slot = out + 7 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  for (int i = 0; i < 7; ++i) atomicAdd(slot + i, marks[i] + 1);
}
