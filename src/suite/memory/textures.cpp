#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "suite/buffer.hpp"
#include "suite/memory/arrays.hpp"
#include "suite/memory/checks.hpp"

namespace cumatrix::suite {
namespace {

constexpr std::string_view k_arrays_unit = "memory_arrays";
constexpr unsigned k_probes = 64;
/// Of a texture's address and pitch in linear memory; no GPU asks for more.
constexpr std::size_t k_texture_alignment = 512;

ArrayLayout sampled_layout(Random& random) {
  return static_cast<ArrayLayout>(random.below(static_cast<std::uint32_t>(ArrayLayout::linear)));
}

/// Draws the texels of `model`, and puts them into a resource of that type. `memory` is for those with no
/// array.
CUDA_RESOURCE_DESC random_resource(Context& context, Resources& resources, Random& random,
                                   CUresourcetype type, TextureModel& model, std::optional<Buffer>& memory) {
  const ArraySpec& spec = model.spec;
  const unsigned count = type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY ? spec.most_levels() : 1;
  for (unsigned level = 0; level < count; ++level)
    model.levels.push_back(random_texels(random, spec.level(level)));
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof resource);
  resource.resType = type;
  if (type == CU_RESOURCE_TYPE_ARRAY) {
    resource.res.array.hArray = make_array(resources, spec);
    upload(context, resource.res.array.hArray, spec, model.levels[0]);
  } else if (type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    const Mipmap mipmap = make_mipmap(resources, spec, count);
    for (unsigned level = 0; level < count; ++level)
      upload(context, mipmap.levels[level], spec.level(level), model.levels[level]);
    resource.res.mipmap.hMipmappedArray = mipmap.handle;
  } else {
    const std::size_t offset = k_texture_alignment * random.below(3);
    const std::size_t pitch =
        (spec.row_size() / k_texture_alignment + 1 + random.below(2)) * k_texture_alignment;
    Bytes padded(offset + pitch * spec.extents[1], k_poison);
    for (std::size_t y = 0; y < spec.extents[1]; ++y)
      std::copy_n(&model.levels[0][y * spec.row_size()], spec.row_size(), &padded[offset + y * pitch]);
    const CUdeviceptr address = memory.emplace(context, padded).address() + offset;
    if (type == CU_RESOURCE_TYPE_LINEAR) {
      resource.res.linear = {address, spec.format, spec.channels, spec.row_size()};
    } else {
      resource.res.pitch2D = {address, spec.format, spec.channels, spec.extents[0], spec.extents[1], pitch};
    }
  }
  return resource;
}

std::string resource_text(const CUDA_RESOURCE_DESC& resource) {
  const auto& linear = resource.res.linear;
  const auto& plane = resource.res.pitch2D;
  switch (resource.resType) {
    case CU_RESOURCE_TYPE_ARRAY: return fmt::format("the array {}", fmt::ptr(resource.res.array.hArray));
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
      return fmt::format("the mipmap {}", fmt::ptr(resource.res.mipmap.hMipmappedArray));
    case CU_RESOURCE_TYPE_LINEAR:
      return fmt::format("{} bytes of {} x format {:#x} at {:#x}", linear.sizeInBytes, linear.numChannels,
                         static_cast<int>(linear.format), linear.devPtr);
    case CU_RESOURCE_TYPE_PITCH2D:
      return fmt::format("{} x {} of {} x format {:#x} at {:#x} with pitch {}", plane.width, plane.height,
                         plane.numChannels, static_cast<int>(plane.format), plane.devPtr,
                         plane.height == 1 ? 0 : plane.pitchInBytes);
    default: return "of no known type";
  }
}

/// Holds what the driver says of the new texture against what it was given.
CUtexObject make_texture(Resources& resources, const CUDA_RESOURCE_DESC& resource,
                         const CUDA_TEXTURE_DESC& sampler, const CUDA_RESOURCE_VIEW_DESC* view = nullptr) {
  CUtexObject texture = 0;
  driver().tex_object_create(&texture, &resource, &sampler, view);
  resources.defer(driver().tex_object_destroy, texture);
  if (view) {
    CUDA_RESOURCE_VIEW_DESC its_view{};
    driver().tex_object_get_resource_view_desc(&its_view, texture);
    expect(describe(its_view) == describe(*view),
           fmt::format("a view of {} is said to be of {}", describe(*view), describe(its_view)));
  }
  CUDA_RESOURCE_DESC its_resource{};
  driver().tex_object_get_resource_desc(&its_resource, texture);
  expect(resource_text(its_resource) == resource_text(resource),
         fmt::format("a texture of {} is said to be of {}", resource_text(resource),
                     resource_text(its_resource)));
  CUDA_TEXTURE_DESC its_sampler{};
  driver().tex_object_get_texture_desc(&its_sampler, texture);
  // Driver 580 gives no border colour back. The fetches show whether it was kept.
  if (std::ranges::count(its_sampler.borderColor, 0.0F) == 4)
    std::ranges::copy(sampler.borderColor, its_sampler.borderColor);
  expect(describe(its_sampler) == describe(sampler),
         fmt::format("a texture with {} is said to have {}", describe(sampler), describe(its_sampler)));
  return texture;
}

void expect_fetches(Context& context, Random& random, CUtexObject texture, const TextureModel& model,
                    bool mipmapped) {
  std::vector<TexelProbe> probes(k_probes);
  for (TexelProbe& probe : probes) probe = model.random_probe(random);
  const Buffer places(context, bytes_of(probes));
  const Buffer texels(context, std::size_t{k_probes} * 16);
  context.launch(context.kernel(k_arrays_unit, "fetch_texels"), {.block = {k_probes}}, texture,
                 model.spec.layout, model.reading(), std::uint32_t{mipmapped}, places.address(),
                 texels.address());
  const Bytes fetched = texels.read();
  for (std::size_t i = 0; i < k_probes; ++i) {
    for (unsigned channel = 0; channel < model.spec.channels; ++channel) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, &fetched[16 * i + 4 * std::size_t{channel}], 4);
      double actual = model.reading() == TexelReading::as_signed
                          ? static_cast<double>(static_cast<std::int32_t>(bits))
                          : bits;
      if (model.reading() == TexelReading::as_float) actual = std::bit_cast<float>(bits);
      const double expected = model.fetch(probes[i], channel) + (context.take_corruption() ? 1 : 0);
      if (std::abs(actual - expected) <= model.tolerance()) continue;
      throw Failure(fmt::format("with {}, channel {} at [{}], index {}, level {} is {}, expected {}",
                                describe(model.sampler), channel, fmt::join(probes[i].at, ", "),
                                probes[i].index, probes[i].level, actual, expected));
    }
  }
}

void check_texture(Context& context, Case& current) {
  Random& random = current.random;
  const auto type =
      random.pick({CU_RESOURCE_TYPE_ARRAY, CU_RESOURCE_TYPE_ARRAY, CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                   CU_RESOURCE_TYPE_LINEAR, CU_RESOURCE_TYPE_PITCH2D});
  const bool mipmapped = type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
  ArrayLayout layout = type == CU_RESOURCE_TYPE_LINEAR ? ArrayLayout::linear : sampled_layout(random);
  if (type == CU_RESOURCE_TYPE_PITCH2D) layout = ArrayLayout::plane;
  TextureModel model{.spec = random_array(random, layout)};
  constexpr std::array k_types{"an array", "a mipmap", "linear memory", "pitched memory"};
  current.description = fmt::format("textures of {}: {}", k_types.at(type), model.spec.describe());
  current.size = model.spec.elements();

  std::optional<Buffer> memory;
  Resources resources(context);
  const CUDA_RESOURCE_DESC resource = random_resource(context, resources, random, type, model, memory);
  // Textures of one resource must not share their settings.
  std::vector<std::pair<CUtexObject, CUDA_TEXTURE_DESC>> textures;
  for (int i = 0; i < 2; ++i) {
    const CUDA_TEXTURE_DESC sampler = random_sampler(random, model.spec, mipmapped ? model.levels.size() : 0);
    textures.emplace_back(make_texture(resources, resource, sampler), sampler);
  }
  for (const auto& [texture, sampler] : textures) {
    model.sampler = sampler;
    expect_fetches(context, random, texture, model, mipmapped);
  }
  if (type > CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) return;

  // What these settings do to a fetch is left to the GPU.
  CUDA_TEXTURE_DESC tuned = model.sampler;
  tuned.maxAnisotropy = 2U << random.below(4);
  if (model.spec.format == CU_AD_FORMAT_UNSIGNED_INT8 && model.reading() == TexelReading::as_float)
    tuned.flags |= CU_TRSF_SRGB;
  if (mipmapped) {
    tuned.mipmapLevelBias = static_cast<float>(random.between(-4, 4)) / 2;
    tuned.minMipmapLevelClamp += 0.25F;
    tuned.maxMipmapLevelClamp += 0.5F;
    tuned.mipmapFilterMode = model.reading() == TexelReading::as_float && random.one_in(2)
                                 ? CU_TR_FILTER_MODE_LINEAR
                                 : CU_TR_FILTER_MODE_POINT;
    tuned.flags &= ~CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  }
  make_texture(resources, resource, tuned);

  const CUDA_RESOURCE_VIEW_DESC view = random_view(random, model);
  current.description += ", seen as " + describe(view);
  model.sampler = random_sampler(random, model.spec, mipmapped ? model.levels.size() : 0);
  expect_fetches(context, random, make_texture(resources, resource, model.sampler, &view), model, mipmapped);
}

void check_surface(Context& context, Case& current) {
  Random& random = current.random;
  ArraySpec spec = random_array(random, sampled_layout(random));
  spec.flags = CUDA_ARRAY3D_SURFACE_LDST;
  const unsigned level = random.one_in(3) ? random.below(spec.most_levels()) : 0;
  current.description = fmt::format("a surface of level {} of {}", level, spec.describe());
  current.size = spec.elements();
  Resources resources(context);
  const CUarray array = level == 0 ? make_array(resources, spec)
                                   : make_mipmap(resources, spec, spec.most_levels()).levels[level];
  spec = spec.level(level);
  const Bytes before = random_texels(random, spec);
  upload(context, array, spec, before);
  CUDA_RESOURCE_DESC resource;
  std::memset(&resource, 0, sizeof resource);
  resource.res.array.hArray = array;
  CUsurfObject surface = 0;
  driver().surf_object_create(&surface, &resource);
  resources.defer(driver().surf_object_destroy, surface);

  const std::size_t size = spec.element_size();
  const auto in_slots = [&](const Bytes& elements) {
    Bytes slots(16 * spec.elements());
    for (std::size_t i = 0; i < spec.elements(); ++i) std::copy_n(&elements[i * size], size, &slots[16 * i]);
    return slots;
  };
  const Bytes after = random_texels(random, spec);
  const Buffer slots(context, in_slots(after));
  const auto side = [&](int axis) { return static_cast<unsigned>(spec.extents.at(axis)); };
  context.launch(context.kernel(k_arrays_unit, "exchange_elements"),
                 {.grid = {side(1), side(2)}, .block = {side(0)}}, surface, spec.layout,
                 static_cast<std::uint32_t>(size), slots.address());
  slots.expect(in_slots(before), "what the kernel read, at 16 bytes an element");
  context.expect_bytes(after, download(context, array, spec), "the array that the kernel wrote");
}

}  // namespace

void check_textures(Context& context) {
  Resources resources(context);
  make_array(resources, {});
  context.for_cases(160, [&](Case& current) { check_texture(context, current); });
}

void check_surfaces(Context& context) {
  Resources resources(context);
  make_array(resources, {});
  context.for_cases(50, [&](Case& current) { check_surface(context, current); });
}

}  // namespace cumatrix::suite
