// targets: 70+
// The largest argument list. It has a unit of its own, as only CUDA 12.1 and later compile or load it.

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201

/// With the pointer, 32764 bytes.
struct LargeBlock {
  unsigned char bytes[32756];
};

extern "C" __global__ void echo_large_block(unsigned char* out, const __grid_constant__ LargeBlock block) {
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < sizeof block; i += blockDim.x) out[i] = block.bytes[i];
}

#endif
