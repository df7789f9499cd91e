// targets: 70+
// Fetches through a texture, and exchanges the elements of a surface.

using u32 = unsigned;
using u64 = unsigned long long;

// As src/suite/memory/array_model.hpp has them.
enum Layout : u32 { line, plane, volume, layered_lines, layered_planes, linear };
enum Reading : u32 { as_float, as_signed, as_unsigned };
struct TexelProbe {
  float at[3];
  float level;
  int index;
};

#define FETCH(text)                                                                                    \
  asm volatile(text ";"                                                                                \
               : "=r"(texel.x), "=r"(texel.y), "=r"(texel.z), "=r"(texel.w)                            \
               : "l"(texture), "f"(probe.at[0]), "f"(probe.at[1]), "f"(probe.at[2]), "r"(probe.index), \
                 "f"(probe.level))
#define SAMPLE(geometry, type, place)                                                      \
  if (mipmapped) {                                                                         \
    FETCH("tex.level." geometry ".v4." type ".f32 {%0, %1, %2, %3}, [%4, " place "], %9"); \
  } else {                                                                                 \
    FETCH("tex." geometry ".v4." type ".f32 {%0, %1, %2, %3}, [%4, " place "]");           \
  }
#define SAMPLE_ANY_LAYOUT(type)                                            \
  switch (layout) {                                                        \
    case line: SAMPLE("1d", type, "{%5}") break;                           \
    case plane: SAMPLE("2d", type, "{%5, %6}") break;                      \
    case volume: SAMPLE("3d", type, "{%5, %6, %7, %7}") break;             \
    case layered_lines: SAMPLE("a1d", type, "{%8, %5}") break;             \
    case layered_planes: SAMPLE("a2d", type, "{%8, %5, %6, %6}") break;    \
    default: FETCH("tex.1d.v4." type ".s32 {%0, %1, %2, %3}, [%4, {%8}]"); \
  }

// A probe a thread.
extern "C" __global__ void fetch_texels(u64 texture, u32 layout, u32 reading, u32 mipmapped,
                                        const TexelProbe* probes, uint4* texels) {
  const TexelProbe probe = probes[threadIdx.x];
  uint4 texel{};
  if (reading == as_float) SAMPLE_ANY_LAYOUT("f32")
  if (reading == as_signed) SAMPLE_ANY_LAYOUT("s32")
  if (reading == as_unsigned) SAMPLE_ANY_LAYOUT("u32")
  texels[threadIdx.x] = texel;
}

// Elements of under four bytes pass through the 16-bit registers `old` and `fresh`.
#define SWAP(geometry, place, type, loaded, stored, after)                                                \
  asm volatile("{ .reg .b16 old, fresh; cvt.u16.u32 fresh, %8; suld.b." geometry type ".zero " loaded     \
               ", [%4, " place "]; sust.b." geometry type ".zero [%4, " place "], " stored "; " after "}" \
               : "+r"(was.x), "+r"(was.y), "+r"(was.z), "+r"(was.w)                                       \
               : "l"(surface), "r"(x * size), "r"(y), "r"(z), "r"(next.x), "r"(next.y), "r"(next.z),      \
                 "r"(next.w)                                                                              \
               : "memory")
#define SWAP_ANY_SIZE(geometry, place)                                                      \
  if (size == 1) SWAP(geometry, place, ".b8", "{old}", "{fresh}", "cvt.u32.u16 %0, old;");  \
  if (size == 2) SWAP(geometry, place, ".b16", "{old}", "{fresh}", "cvt.u32.u16 %0, old;"); \
  if (size == 4) SWAP(geometry, place, ".b32", "{%0}", "{%8}", "");                         \
  if (size == 8) SWAP(geometry, place, ".v2.b32", "{%0, %1}", "{%8, %9}", "");              \
  if (size == 16) SWAP(geometry, place, ".v4.b32", "{%0, %1, %2, %3}", "{%8, %9, %10, %11}", "")

// Swaps each element of `size` bytes with the start of a slot. A block takes a row.
extern "C" __global__ void exchange_elements(u64 surface, u32 layout, u32 size, uint4* slots) {
  const u32 x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
  uint4& slot = slots[(z * gridDim.x + y) * blockDim.x + x];
  const uint4 next = slot;
  uint4 was{};
  switch (layout) {
    case line: SWAP_ANY_SIZE("1d", "{%5}"); break;
    case plane: SWAP_ANY_SIZE("2d", "{%5, %6}"); break;
    case volume: SWAP_ANY_SIZE("3d", "{%5, %6, %7, %7}"); break;
    case layered_lines: SWAP_ANY_SIZE("a1d", "{%7, %5}"); break;
    default: SWAP_ANY_SIZE("a2d", "{%7, %5, %6, %6}");
  }
  slot = was;
}
