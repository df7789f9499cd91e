// targets: 70+
// The body of a conditional graph node. Only CUDA 12.3 and later compile or load it.

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203

using u64 = unsigned long long;

// The driver supplies it when the module is loaded.
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(u64 handle, unsigned value);

/// Counts its runs, and keeps the condition true until there have been `rounds`.
extern "C" __global__ void count_round(u64* count, u64 rounds, u64 handle) {
  cudaGraphSetConditional(handle, ++*count < rounds);
}

#endif
