// targets: 70+
// A kernel small enough to compile and load in every form. ONLY_CALLER and ONLY_CALLEE cut it into
// two units for the linkers to join.

using u32 = unsigned int;

extern "C" __device__ u32 triangle(u32 n);

#ifndef ONLY_CALLER
extern "C" __device__ u32 triangle(u32 n) {
  return n * (n + 1) / 2;
}
#endif

#ifndef ONLY_CALLEE
extern "C" __global__ void write_triangles(u32* out, u32 base) {
  out[threadIdx.x % 256] = base + triangle(threadIdx.x);
}
#endif
