#include "suite/memory/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "suite/buffer.hpp"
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
  if constexpr (std::is_same_v<Description, CUDA_MEMCPY3D>) {
    copy.srcZ = source[2];
    copy.srcHeight = from.extents[1];
    copy.dstZ = target[2];
    copy.dstHeight = to.extents[1];
    copy.Depth = box[2];
  }
  return copy;
}

void copy_random_box(Context& context, Case& current, const ArraySpec& spec, CopyEnd& from, CopyEnd& to) {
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
  // Within the device, only cuMemcpy2DUnaligned promises to take any pitch.
  const bool flat = spec.layout == ArrayLayout::line || spec.layout == ArrayLayout::plane;
  const unsigned flat_calls = from.host || to.host ? 3 : 1;
  const unsigned call = random.below(2 + (flat ? flat_calls : 0));
  constexpr std::array k_calls{"3D", "3DAsync", "2DUnaligned", "2D", "2DAsync"};
  current.description +=
      fmt::format("\n  cuMemcpy{} of [{}] from [{}] of {} to [{}] of {}", k_calls.at(call),
                  fmt::join(box, ", "), fmt::join(source, ", "), from.name, fmt::join(target, ", "), to.name);
  const auto deep = describe_ends<CUDA_MEMCPY3D>(from, source, to, target, box);
  const auto plane = describe_ends<CUDA_MEMCPY2D>(from, source, to, target, box);
  switch (call) {
    case 0: driver().memcpy_3d(&deep); break;
    case 1: driver().memcpy_3d_async(&deep, context.stream()); break;
    case 2: driver().memcpy_2d_unaligned(&plane); break;
    case 3: driver().memcpy_2d(&plane); break;
    default: driver().memcpy_2d_async(&plane, context.stream());
  }
  context.wait(call == 1 || call == 4 ? context.stream() : CU_STREAM_LEGACY);
  for (std::size_t z = 0; z < box[2]; ++z) {
    for (std::size_t y = 0; y < box[1]; ++y)
      std::copy_n(from.row(source, y, z), box[0], to.row(target, y, z));
  }
}

void check_array_copies(Context& context, Case& current, ArrayLayout layout) {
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
  Bytes host = random.bytes(padded[0] * padded[1] * padded[2]);
  const Bytes contents = random.bytes(host.size());
  const Buffer device(context, contents);
  ends.push_back({.name = "host memory",
                  .type = CU_MEMORYTYPE_HOST,
                  .host = host.data(),
                  .extents = padded,
                  .model = host});
  ends.push_back({.name = "device memory",
                  .type = random.pick({CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_UNIFIED}),
                  .device = device.address(),
                  .extents = padded,
                  .model = contents});

  for (int turn = 0; turn < 5; ++turn) {
    const unsigned array = random.below(2);
    const unsigned other = random.pick({1 - array, 2U, 3U});
    const bool into = random.one_in(2);
    copy_random_box(context, current, specs[0], ends[into ? other : array], ends[into ? array : other]);
  }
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
  const Mipmap mipmap = make_mipmap(resources, spec, count);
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
  for (unsigned level = 0; level < levels; ++level) {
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
  context.for_cases(60, [&](Case& current) { check_array_copies(context, current, layout_of(current)); });
  context.for_cases(18, [&](Case& current) { check_mipmap_levels(context, current, layout_of(current)); });
  check_refused_arrays(context);
}

}  // namespace cumatrix::suite
