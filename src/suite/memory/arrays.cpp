#include "suite/memory/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "suite/buffer.hpp"
#include "suite/launch/gate.hpp"
#include "suite/memory/checks.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::array k_array_layouts{ArrayLayout::line,           ArrayLayout::plane,
                                     ArrayLayout::volume,         ArrayLayout::layered_lines,
                                     ArrayLayout::layered_planes, ArrayLayout::cube};

void expect_descriptor(CUarray array, const ArraySpec& spec) {
  const auto text = [](const CUDA_ARRAY3D_DESCRIPTOR& d) {
    return fmt::format("{} x {} x {} of {} x format {:#x} with flags {:#x}", d.Width, d.Height, d.Depth,
                       d.NumChannels, static_cast<int>(d.Format), d.Flags);
  };
  CUDA_ARRAY3D_DESCRIPTOR found{7, 7, 7, CU_AD_FORMAT_NV12, 7, 7};
  driver().array_3d_get_descriptor(&found, array);
  expect(text(found) == text(spec.descriptor()),
         fmt::format("an array of {} is said to be {}", text(spec.descriptor()), text(found)));
}

/// One end of a copy, and the model of its bytes.
struct CopyEnd {
  const char* name = "";
  CUmemorytype type = CU_MEMORYTYPE_ARRAY;
  CUarray array = nullptr;
  CUdeviceptr device = 0;
  std::uint8_t* host = nullptr;
  bool pageable = false;
  Extents extents{};  ///< The first is in bytes.
  Bytes model;

  std::uint8_t* row(const Extents& origin, std::size_t y, std::size_t z) {
    return &model[((origin[2] + z) * extents[1] + origin[1] + y) * extents[0] + origin[0]];
  }
};

Extents in_bytes(const ArraySpec& spec) {
  return {spec.row_size(), spec.extents[1], spec.extents[2]};
}

template <typename Description>
Description describe_ends(const CopyEnd& from, const Extents& source, const CopyEnd& to,
                          const Extents& target, const Extents& box) {
  Description copy{.srcXInBytes = source[0],
                   .srcY = source[1],
                   .srcMemoryType = from.type,
                   .srcHost = from.host,
                   .srcDevice = from.device,
                   .srcArray = from.array,
                   .srcPitch = from.extents[0],
                   .dstXInBytes = target[0],
                   .dstY = target[1],
                   .dstMemoryType = to.type,
                   .dstHost = to.host,
                   .dstDevice = to.device,
                   .dstArray = to.array,
                   .dstPitch = to.extents[0],
                   .WidthInBytes = box[0],
                   .Height = box[1]};
  if constexpr (!std::is_same_v<Description, CUDA_MEMCPY2D>) {
    copy.srcZ = source[2];
    copy.srcHeight = from.extents[1];
    copy.dstZ = target[2];
    copy.dstHeight = to.extents[1];
    copy.Depth = box[2];
  }
  return copy;
}

CUmemcpy3DOperand operand_of(const CopyEnd& end, const Extents& origin, std::size_t element) {
  if (end.array) {
    return {.type = CU_MEMCPY_OPERAND_TYPE_ARRAY,
            .op = {.array = {end.array, {origin[0] / element, origin[1], origin[2]}}}};
  }
  const CUdeviceptr start = end.host ? reinterpret_cast<CUdeviceptr>(end.host) : end.device;
  const CUdeviceptr corner = start + (origin[2] * end.extents[1] + origin[1]) * end.extents[0] + origin[0];
  return {.type = CU_MEMCPY_OPERAND_TYPE_POINTER,
          .op = {.ptr = {corner, end.extents[0] / element, end.extents[1]}}};
}

struct ArrayCopyCall {
  const char* name;
  bool takes_stream;
  std::function<void()> make;
};

/// The calls that can make one copy.
std::vector<ArrayCopyCall> array_copy_calls(Context& context, Resources& resources, const ArraySpec& spec,
                                            const CopyEnd& from, const Extents& source, const CopyEnd& to,
                                            const Extents& target, const Extents& box) {
  const Driver& cu = driver();
  const CUstream stream = context.stream();
  const auto deep = describe_ends<CUDA_MEMCPY3D>(from, source, to, target, box);
  const auto plane = describe_ends<CUDA_MEMCPY2D>(from, source, to, target, box);
  auto peer = describe_ends<CUDA_MEMCPY3D_PEER>(from, source, to, target, box);
  peer.srcContext = peer.dstContext = context.gpu().handle;
  const std::size_t element = spec.element_size();
  CUDA_MEMCPY3D_BATCH_OP batch{operand_of(from, source, element),
                               operand_of(to, target, element),
                               {box[0] / element, box[1], box[2]},
                               CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  std::vector<ArrayCopyCall> calls;
  const auto add = [&](bool applies, const auto& entry, auto copy, auto... on) {
    if (applies) calls.push_back({entry.symbol, sizeof...(on) > 0, [=, &entry] { entry(&copy, on...); }});
  };
  // Within the device, only cuMemcpy2DUnaligned promises to take any pitch.
  const bool flat = spec.layout == ArrayLayout::line || spec.layout == ArrayLayout::plane;
  const bool with_host = from.host || to.host;
  add(true, cu.memcpy_3d, deep);
  add(true, cu.memcpy_3d_async, deep, stream);
  add(flat, cu.memcpy_2d_unaligned, plane);
  add(flat && with_host, cu.memcpy_2d, plane);
  add(flat && with_host, cu.memcpy_2d_async, plane, stream);
  add(!with_host, cu.memcpy_3d_peer, peer);
  add(!with_host, cu.memcpy_3d_peer_async, peer, stream);
  if (cu.memcpy_3d_batch_async) {
    calls.push_back({"cuMemcpy3DBatchAsync", true, [=, &cu]() mutable {
                       std::size_t failed = 0;
                       cu.memcpy_3d_batch_async_v2&& box[1] % 2 == 0
                           ? cu.memcpy_3d_batch_async_v2(1, &batch, 0, stream)
                           : cu.memcpy_3d_batch_async(1, &batch, &failed, 0, stream);
                     }});
  }
  if (from.pageable || to.pageable) return calls;
  calls.push_back({"cuGraphAddMemcpyNode", true, [=, &cu, &resources] {
                     const CUgraph graph = resources.graph();
                     CUgraphNode node = nullptr;
                     cu.graph_add_memcpy_node(&node, graph, nullptr, 0, &deep, peer.srcContext);
                     cu.graph_launch(resources.instantiate(graph), stream);
                   }});
  return calls;
}

/// The copy is held back, so that the next one overtakes it unless it keeps to its stream.
void copy_random_box(Context& context, Resources& resources, const Gate& gate, Case& current,
                     const ArraySpec& spec, CopyEnd& from, CopyEnd& to) {
  Random& random = current.random;
  Extents box{};
  Extents source{};
  Extents target{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t unit = axis == 0 ? spec.element_size() : 1;
    box[axis] = (1 + random.below(std::min(from.extents[axis], to.extents[axis]) / unit)) * unit;
    source[axis] = random.below((from.extents[axis] - box[axis]) / unit + 1) * unit;
    target[axis] = random.below((to.extents[axis] - box[axis]) / unit + 1) * unit;
  }
  const auto calls = array_copy_calls(context, resources, spec, from, source, to, target, box);
  const ArrayCopyCall& call = calls[random.below(calls.size())];
  current.description +=
      fmt::format("\n  {} of [{}] from [{}] of {} to [{}] of {}", call.name, fmt::join(box, ", "),
                  fmt::join(source, ", "), from.name, fmt::join(target, ", "), to.name);
  const CUstream stream = call.takes_stream ? context.stream() : CU_STREAM_LEGACY;
  context.wait(call.takes_stream ? CU_STREAM_LEGACY : context.stream());
  gate.delay(stream, std::chrono::microseconds(30));
  call.make();
  if (from.pageable || to.pageable) context.wait(stream);
  for (std::size_t z = 0; z < box[2]; ++z) {
    for (std::size_t y = 0; y < box[1]; ++y)
      std::copy_n(from.row(source, y, z), box[0], to.row(target, y, z));
  }
}

void check_array_copies(Context& context, const Gate& gate, const Region& pinned, Case& current,
                        ArrayLayout layout) {
  Random& random = current.random;
  std::array specs{random_array(random, layout), random_array(random, layout)};
  specs[1].format = specs[0].format;
  specs[1].channels = specs[0].channels;
  if (random.one_in(3)) specs[0].flags = CUDA_ARRAY3D_SURFACE_LDST;
  if (layout == ArrayLayout::plane && random.one_in(3)) specs[1].flags = CUDA_ARRAY3D_TEXTURE_GATHER;
  current.description = fmt::format("A is {}; B is {}", specs[0].describe(), specs[1].describe());
  current.size = specs[0].elements() + specs[1].elements();

  Resources resources(context);
  std::vector<CopyEnd> ends;
  for (const ArraySpec& spec : specs) {
    ends.push_back({.name = ends.empty() ? "A" : "B",
                    .array = make_array(resources, spec),
                    .extents = in_bytes(spec),
                    .model = random_texels(random, spec)});
    upload(context, ends.back().array, spec, ends.back().model);
  }
  // Between layered 1-D arrays and device memory, driver 580 takes a slice for one row, whatever its height.
  const std::size_t spare_rows = layout == ArrayLayout::layered_lines ? 0 : random.below(3);
  const Extents padded{specs[0].row_size() + specs[0].element_size() * random.below(9),
                       specs[0].extents[1] + spare_rows, specs[0].extents[2]};
  Bytes pageable = random.bytes(padded[0] * padded[1] * padded[2]);
  const bool pins = random.one_in(2) && pageable.size() <= pinned.size;
  if (pins) upload(context, pinned, pageable);
  const std::span host(pins ? pinned.host : pageable.data(), pageable.size());
  const Bytes contents = random.bytes(host.size());
  const Buffer device(context, contents);
  ends.push_back({.name = pins ? "pinned memory" : "pageable memory",
                  .type = CU_MEMORYTYPE_HOST,
                  .host = host.data(),
                  .pageable = !pins,
                  .extents = padded,
                  .model = pageable});
  ends.push_back({.name = "device memory",
                  .type = random.pick({CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_UNIFIED}),
                  .device = device.address(),
                  .extents = padded,
                  .model = contents});

  for (int turn = 0; turn < 5; ++turn) {
    const unsigned array = random.below(2);
    const unsigned other = random.pick({1 - array, 2U, 3U});
    const bool into = random.one_in(2);
    copy_random_box(context, resources, gate, current, specs[0], ends[into ? other : array],
                    ends[into ? array : other]);
  }
  context.wait(CU_STREAM_LEGACY);
  for (const int i : {0, 1})
    context.expect_bytes(ends[i].model, download(context, ends[i].array, specs[i]), ends[i].name);
  context.expect_bytes(ends[2].model, host, ends[2].name);
  device.expect(ends[3].model, ends[3].name);
}

void check_mipmap_levels(Context& context, Case& current, ArrayLayout layout) {
  ArraySpec spec = random_array(current.random, layout);
  if (current.random.one_in(2)) spec.flags = CUDA_ARRAY3D_SURFACE_LDST;
  const unsigned count = spec.most_levels() - current.random.below((spec.most_levels() + 1) / 2);
  current.description = fmt::format("{} levels of {}", count, spec.describe());
  current.size = spec.elements();
  Resources resources(context);
  // A number of levels that no such array can have is clamped.
  const Mipmap mipmap = make_mipmap(resources, spec, count == spec.most_levels() ? count + 2 : count);
  CUarray beyond = nullptr;
  expect_result(CUDA_ERROR_INVALID_VALUE,
                driver().mipmapped_array_get_level.attempt(&beyond, mipmap.handle, count),
                "asking for one level more");
  std::vector<Bytes> contents;
  for (unsigned level = 0; level < count; ++level) {
    upload(context, mipmap.levels[level], spec.level(level),
           contents.emplace_back(random_texels(current.random, spec.level(level))));
  }
  for (unsigned level = 0; level < count; ++level) {
    context.expect_bytes(contents[level], download(context, mipmap.levels[level], spec.level(level)),
                         fmt::format("level {}", level));
  }
}

void check_refused_arrays(Context& context) {
  const auto widest =
      static_cast<std::size_t>(driver().attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, k_device));
  for (const ArraySpec& spec :
       {ArraySpec{.channels = 3}, ArraySpec{.layout = ArrayLayout::cube, .extents = {4, 8, 6}},
        ArraySpec{.layout = ArrayLayout::plane, .extents = {widest + 1, 2, 1}}}) {
    context.for_cases(1, [&](Case& current) {
      current.description = spec.describe();
      const CUDA_ARRAY3D_DESCRIPTOR descriptor = spec.descriptor();
      CUarray array = nullptr;
      const CUresult result = driver().array_3d_create.attempt(&array, &descriptor);
      if (result == CUDA_SUCCESS) driver().array_destroy(array);
      expect_result(CUDA_ERROR_INVALID_VALUE, result, "cuArray3DCreate");
    });
  }
}

void copy_whole(Context& context, const CopyEnd& from, const CopyEnd& to) {
  const auto copy = describe_ends<CUDA_MEMCPY3D>(from, {}, to, {}, from.extents);
  driver().memcpy_3d_async(&copy, context.stream());
  context.wait();
}

}  // namespace

CUarray make_array(Resources& resources, const ArraySpec& spec) {
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = spec.descriptor();
  CUarray array = nullptr;
  driver().array_3d_create(&array, &descriptor);
  resources.defer(driver().array_destroy, array);
  expect_descriptor(array, spec);
  return array;
}

Mipmap make_mipmap(Resources& resources, const ArraySpec& spec, unsigned levels) {
  const CUDA_ARRAY3D_DESCRIPTOR descriptor = spec.descriptor();
  Mipmap mipmap;
  driver().mipmapped_array_create(&mipmap.handle, &descriptor, levels);
  resources.defer(driver().mipmapped_array_destroy, mipmap.handle);
  for (unsigned level = 0; level < std::min(levels, spec.most_levels()); ++level) {
    driver().mipmapped_array_get_level(&mipmap.levels.emplace_back(), mipmap.handle, level);
    expect_descriptor(mipmap.levels.back(), spec.level(level));
  }
  return mipmap;
}

void upload(Context& context, CUarray array, const ArraySpec& spec, ByteView bytes) {
  copy_whole(context,
             {.type = CU_MEMORYTYPE_HOST,
              .host = const_cast<std::uint8_t*>(bytes.data()),
              .extents = in_bytes(spec)},
             {.array = array});
}

Bytes download(Context& context, CUarray array, const ArraySpec& spec) {
  Bytes bytes(spec.elements() * spec.element_size(), k_poison);
  context.wait();
  copy_whole(context, {.array = array, .extents = in_bytes(spec)},
             {.type = CU_MEMORYTYPE_HOST, .host = bytes.data(), .extents = in_bytes(spec)});
  return bytes;
}

void check_arrays(Context& context) {
  // Small arrays share a page, which the driver would give back after each case.
  Resources resources(context);
  make_array(resources, {});
  const auto layout_of = [](const Case& current) {
    return k_array_layouts[current.index % k_array_layouts.size()];
  };
  const Gate gate(context, resources);
  const Region pinned = resources.allocate(MemoryKind::pinned, 256 * k_kib);
  context.for_cases(
      72, [&](Case& current) { check_array_copies(context, gate, pinned, current, layout_of(current)); });
  context.for_cases(18, [&](Case& current) { check_mipmap_levels(context, current, layout_of(current)); });
  check_refused_arrays(context);
}

}  // namespace cumatrix::suite
