/* A libcuda.so.1 whose GPU is host memory, for trying the Python route with the real cuda-bindings and
 * cuda-core. It knows our kernels by name. Its TMA kernel only writes out what the descriptor was built
 * from, which is all that Python has a hand in. HOST_DRIVER_FAULT plants a fault. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define GIVE(name, parameters, value) \
  int name parameters {               \
    *out = value;                     \
    return 0;                         \
  }
#define NOTHING(name) \
  int name(void) {    \
    return 0;         \
  }
typedef unsigned int u32;
typedef uint64_t u64;

static int planted(const char* fault) {
  const char* wanted = getenv("HOST_DRIVER_FAULT");
  return wanted && strcmp(wanted, fault) == 0;
}

static u64 attribute(int which) {
  enum { major = 75, managed = 83, shared_limit = 97, tensor_maps = 127 };
  return which == major ? 9 : which == shared_limit ? 232448 : which == managed || which == tensor_maps;
}

static void* allocate(size_t size) {
  return aligned_alloc(256, (size + 255) / 256 * 256);
}

NOTHING(cuInit);
NOTHING(cuCtxSetCurrent);
NOTHING(cuCtxPushCurrent);
NOTHING(cuCtxPopCurrent);
NOTHING(cuCtxSynchronize);
NOTHING(cuStreamSynchronize);
NOTHING(cuStreamDestroy);
NOTHING(cuDevicePrimaryCtxRelease);
NOTHING(cuLibraryUnload);
GIVE(cuDriverGetVersion, (int* out), 13000);
GIVE(cuDeviceGet, (int* out), 0);
GIVE(cuDeviceGetCount, (int* out), 1);
GIVE(cuDeviceGetAttribute, (int* out, int which), attribute(which));
GIVE(cuDevicePrimaryCtxRetain, (u64 * out), 16);
GIVE(cuCtxGetCurrent, (u64 * out), 16);
GIVE(cuCtxGetDevice, (int* out), 0);
GIVE(cuStreamGetCtx, (u64 stream, u64* out), 16);
GIVE(cuStreamCreateWithPriority, (u64 * out), 32);
GIVE(cuStreamGetId, (u64 stream, u64* out), stream ? stream : 1);
GIVE(cuStreamGetId_ptsz, (u64 stream, u64* out), stream ? stream : 2);
GIVE(cuStreamIsCapturing, (u64 stream, int* out), 0);
GIVE(cuGetErrorName, (int code, const char** out), "CUDA_ERROR");
GIVE(cuGetErrorString, (int code, const char** out), "refused");
GIVE(cuMemAlloc, (void** out, size_t size), allocate(size));
GIVE(cuMemAllocHost, (void** out, size_t size), allocate(size));
GIVE(cuMemHostAlloc, (void** out, size_t size), allocate(size));
GIVE(cuMemAllocManaged, (void** out, size_t size), allocate(size));
GIVE(cuModuleLoadData, (u64 * out), 48);
GIVE(cuLibraryLoadData, (u64 * out), 48);
GIVE(cuModuleGetFunction, (char** out, u64 module, const char* name), strdup(name));
GIVE(cuLibraryGetKernel, (char** out, u64 library, const char* name), strdup(name));
GIVE(cuPointerGetAttribute, (int* out, int which), which == 2 ? 2 : 0); /* Device memory, of device 0. */

int cuPointerGetAttributes(u32 count, const int* which, int** out) {
  for (u32 i = 0; i < count; ++i) cuPointerGetAttribute(out[i], which[i]);
  return 0;
}
int cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return *least = *greatest = 0;
}
int cuMemFree(void* address) {
  free(address);
  return 0;
}
int cuMemFreeHost(void* address) {
  return cuMemFree(address);
}

int cuMemcpyHtoD(void* to, const void* from, size_t size) {
  memmove(to, from, size);
  return 0;
}
int cuMemcpyDtoH(void* to, const void* from, size_t size) {
  return cuMemcpyHtoD(to, from, size);
}
int cuMemcpy(void* to, const void* from, size_t size) {
  return cuMemcpyHtoD(to, from, size - (size == 4097 && planted("short-copy")));
}
int cuMemcpyAsync(void* to, const void* from, size_t size) {
  return cuMemcpy(to, from, size);
}

static int fill(char* to, u32 value, size_t count, int width) {
  if (planted("crash")) abort();
  for (size_t i = 0; i < count; ++i) memcpy(to + i * width, &value, width);
  return 0;
}
int cuMemsetD8(void* to, u32 value, size_t count) {
  return fill(to, value, count, 1);
}
int cuMemsetD16(void* to, u32 value, size_t count) {
  return fill(to, value, count, 2);
}
int cuMemsetD32(void* to, u32 value, size_t count) {
  return fill(to, value, count, 4);
}
int cuMemsetD8Async(void* to, u32 value, size_t count) {
  return fill(to, value, count, 1);
}

/* A descriptor here is its arguments as 16-bit words, led by the tensor's first byte. */
static uint16_t* describe(uint16_t* map, int type, u32 rank, const unsigned char* address, const u64* extents,
                          const u64* strides, const u32* steps, int interleave, int swizzle, int l2,
                          int oob) {
  if (planted("no-swizzle")) swizzle = 0;
  const int head[] = {*address, type, rank, interleave, swizzle, l2, oob};
  memset(map, 0, 128);
  for (int i = 0; i < 7; ++i) *map++ = head[i];
  for (u32 i = 0; i < rank; ++i) *map++ = extents[i];
  for (u32 i = 0; i + 1 < rank; ++i) *map++ = strides[i];
  for (u32 i = 0; i < rank; ++i) *map++ = i || interleave ? steps[i] : 1; /* Else the GPU ignores it. */
  return map;
}

int cuTensorMapEncodeTiled(uint16_t* map, int type, u32 rank, void* address, const u64* extents,
                           const u64* strides, const u32* box, const u32* steps, int interleave, int swizzle,
                           int l2, int oob) {
  map = describe(map, type, rank, address, extents, strides, steps, interleave, swizzle, l2, oob);
  for (u32 i = 0; i < rank; ++i) *map++ = box[i];
  return 0;
}

int cuTensorMapEncodeIm2col(uint16_t* map, int type, u32 rank, void* address, const u64* extents,
                            const u64* strides, const int* lower, const int* upper, u32 channels, u32 pixels,
                            const u32* steps, int interleave, int swizzle, int l2, int oob) {
  map = describe(map, type, rank, address, extents, strides, steps, interleave, swizzle, l2, oob);
  for (u32 i = 0; i + 2 < rank; ++i) *map++ = lower[i];
  for (u32 i = 0; i + 2 < rank; ++i) *map++ = upper[i];
  *map++ = channels;
  *map++ = pixels;
  return 0;
}

static void echo(u64* out, const void* from, int size) {
  *out = 0;
  memcpy(out, from, size);
}

/* `shape` is the grid, the block and the dynamic shared bytes. */
static int launch(const char* kernel, const u32* shape, void** parameters) {
  if (shape[3] * shape[4] * shape[5] > 1024) return 1;
  if (strcmp(kernel, "echo_scalars") == 0) {
    const int sizes[] = {1, 8, 2, 4, planted("narrow-argument") ? 4 : 8, 1, 4, 8};
    for (int i = 0; i < 8; ++i) echo(*(u64**)parameters[8] + i, parameters[i], sizes[i]);
  } else if (strcmp(kernel, "echo_struct") == 0) {
    const char* padded = parameters[1];
    const void* from[] = {parameters[0], padded, padded + 8, padded + 16};
    const int sizes[] = {1, 1, 8, 2};
    for (int i = 0; i < 4; ++i) echo(*(u64**)parameters[2] + i, from[i], sizes[i]);
  } else if (strcmp(kernel, "mark_threads") == 0) {
    u32* slot = *(u32**)parameters[0];
    const u32 sides[] = {shape[2], shape[1], shape[0], shape[5], shape[4], shape[3]};
    for (u32 thread = 0; thread < shape[0] * shape[1] * shape[2] * shape[3] * shape[4] * shape[5]; ++thread) {
      u32 rest = thread;
      for (int i = 5; i >= 0; rest /= sides[i--]) slot[7 * thread + i] += rest % sides[i] + 1;
      slot[7 * thread + 6] += shape[6] + 1;
    }
  } else {
    memcpy(*(void**)parameters[2], parameters[0], 128);
  }
  return 0;
}

int cuLaunchKernel(const char* kernel, u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 shared_bytes,
                   u64 stream, void** parameters) {
  const u32 shape[] = {gx, gy, gz, bx, by, bz, shared_bytes};
  return launch(kernel, shape, parameters);
}
int cuLaunchKernelEx(const u32* config, const char* kernel, void** parameters) {
  return launch(kernel, config, parameters);
}

static int not_supported(void) {
  return 801;
}
int cuGetExportTable(void) {
  return not_supported();
}

int cuGetProcAddress_v2(const char* name, void** out, int version, u64 flags, int* status) {
  const char* asked = getenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM");
  const int per_thread = (flags == 2 && !planted("one-default-stream")) || (planted("zero-is-on") && asked);
  if (per_thread && strcmp(name, "cuStreamGetId") == 0) name = "cuStreamGetId_ptsz";
  if (strcmp(name, "cuGetProcAddress") == 0) name = "cuGetProcAddress_v2";
  *out = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  if (!*out) *out = not_supported;
  if (status) *status = 0;
  return 0;
}
