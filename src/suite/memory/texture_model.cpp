#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "suite/memory/array_model.hpp"

namespace cumatrix::suite {
namespace {

bool is_floating(CUarray_format format) {
  return format == CU_AD_FORMAT_HALF || format == CU_AD_FORMAT_FLOAT;
}

bool is_signed_format(CUarray_format format) {
  return format >= CU_AD_FORMAT_SIGNED_INT8 && format <= CU_AD_FORMAT_SIGNED_INT32;
}

/// Nothing for the border.
std::optional<std::size_t> addressed(int place, int extent, CUaddress_mode mode) {
  const auto within = [place](int period) { return (place % period + period) % period; };
  if (mode == CU_TR_ADDRESS_MODE_WRAP) return within(extent);
  if (mode == CU_TR_ADDRESS_MODE_MIRROR)
    return std::min(within(2 * extent), 2 * extent - 1 - within(2 * extent));
  if (mode == CU_TR_ADDRESS_MODE_BORDER && (place < 0 || place >= extent)) return std::nullopt;
  return std::clamp(place, 0, extent - 1);
}

double channel_value(const TextureModel& texture, unsigned level, std::size_t element, unsigned channel) {
  const ArraySpec& spec = texture.spec;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &texture.levels[level][element * spec.element_size() + channel * spec.channel_size()],
              spec.channel_size());
  if (spec.format == CU_AD_FORMAT_FLOAT) return std::bit_cast<float>(bits);
  if (spec.format == CU_AD_FORMAT_HALF) {
    return std::ldexp(1024 + bits % 1024, static_cast<int>(bits >> 10 & 31) - 25) * (bits >> 15 ? -1 : 1);
  }
  const double range = std::ldexp(1, 8 * static_cast<int>(spec.channel_size()));
  const bool is_signed = is_signed_format(spec.format);
  const double whole = is_signed && bits >= range / 2 ? bits - range : bits;
  if (texture.reading() != TexelReading::as_float) return whole;
  const double unit = std::max(whole / ((is_signed ? range / 2 : range) - 1), -1.0);
  if (!(texture.sampler.flags & CU_TRSF_SRGB) || channel == 3) return unit;
  return unit <= 0.04045 ? unit / 12.92 : std::pow((unit + 0.055) / 1.055, 2.4);
}

/// The weighted sum of the texels around the probe.
double filtered(const TextureModel& texture, const TexelProbe& probe, unsigned level, unsigned channel) {
  const CUDA_TEXTURE_DESC& sampler = texture.sampler;
  const ArraySpec spec = texture.spec.level(level);
  const bool blends = sampler.filterMode == CU_TR_FILTER_MODE_LINEAR;
  double sum = 0;
  for (unsigned corner = 0; corner < (blends ? 1U << spec.axes() : 1); ++corner) {
    Extents texel{0, 0, static_cast<std::size_t>(probe.index)};
    double weight = 1;
    bool border = false;
    for (unsigned axis = 0; axis < spec.axes(); ++axis) {
      const int extent = static_cast<int>(spec.extents[axis]);
      const double scale = sampler.flags & CU_TRSF_NORMALIZED_COORDINATES ? extent : 1;
      const double at = probe.at[axis] * scale - (blends ? 0.5 : 0);
      const int far = static_cast<int>(corner >> axis & 1);
      if (blends) weight *= far ? at - std::floor(at) : 1 - at + std::floor(at);
      const auto place = addressed(static_cast<int>(std::floor(at)) + far, extent, sampler.addressMode[axis]);
      border |= !place;
      texel[axis] = place.value_or(0);
    }
    const std::size_t element = (texel[2] * spec.extents[1] + texel[1]) * spec.extents[0] + texel[0];
    sum += weight * (border ? sampler.borderColor[channel] : channel_value(texture, level, element, channel));
  }
  return sum;
}

float level_sampled(const CUDA_TEXTURE_DESC& sampler, const TexelProbe& probe) {
  return std::clamp(probe.level, sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp);
}

}  // namespace

TexelReading TextureModel::reading() const {
  if (is_floating(spec.format) || !(sampler.flags & CU_TRSF_READ_AS_INTEGER)) return TexelReading::as_float;
  return is_signed_format(spec.format) ? TexelReading::as_signed : TexelReading::as_unsigned;
}

double TextureModel::tolerance() const {
  if (reading() != TexelReading::as_float) return 0;
  // Weights have eight bits, on each of three axes.
  return sampler.filterMode == CU_TR_FILTER_MODE_LINEAR ? 0.03 : 0.01;
}

double TextureModel::fetch(const TexelProbe& probe, unsigned channel) const {
  if (spec.layout == ArrayLayout::linear) {
    const auto element = static_cast<std::size_t>(probe.index);
    return element < spec.elements() ? channel_value(*this, 0, element, channel) : 0;
  }
  const float level = level_sampled(sampler, probe);
  const auto finer = static_cast<unsigned>(level);
  const double part = level - static_cast<float>(finer);
  const double value = filtered(*this, probe, finer, channel);
  return part == 0 ? value : (1 - part) * value + part * filtered(*this, probe, finer + 1, channel);
}

TexelProbe TextureModel::random_probe(Random& random) const {
  TexelProbe probe{.level = static_cast<float>(random.below(levels.size()))};
  if (spec.layout == ArrayLayout::linear) {
    probe.index = random.between(0, static_cast<int>(spec.elements()) + 3);
    return probe;
  }
  if (sampler.mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR && random.one_in(2)) probe.level += 0.5F;
  if (spec.axes() < 3) probe.index = static_cast<std::int32_t>(random.below(spec.extents[2]));
  const Extents extents = spec.level(static_cast<unsigned>(level_sampled(sampler, probe))).extents;
  for (unsigned axis = 0; axis < spec.axes(); ++axis) {
    const int extent = static_cast<int>(extents[axis]);
    const int texel =
        random.one_in(3) ? random.between(-2 * extent, 3 * extent) : random.between(0, extent - 1);
    probe.at[axis] = static_cast<float>(texel) + random.pick({0.25F, 0.5F, 0.75F});
    if (sampler.flags & CU_TRSF_NORMALIZED_COORDINATES) probe.at[axis] /= static_cast<float>(extent);
  }
  return probe;
}

CUDA_TEXTURE_DESC random_sampler(Random& random, const ArraySpec& spec, unsigned levels) {
  CUDA_TEXTURE_DESC sampler{};
  std::ranges::fill(sampler.addressMode, CU_TR_ADDRESS_MODE_CLAMP);
  const bool integers = !is_floating(spec.format) && (spec.channel_size() == 4 || random.one_in(3));
  if (integers) sampler.flags |= CU_TRSF_READ_AS_INTEGER;
  if (spec.layout == ArrayLayout::linear) return sampler;

  const bool normalised = levels > 0 || random.one_in(2);
  if (normalised) sampler.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  if (!integers && spec.format == CU_AD_FORMAT_UNSIGNED_INT8 && spec.channels == 4 && levels == 0) {
    sampler.flags |= CU_TRSF_SRGB;
    return sampler;
  }
  for (unsigned axis = 0; axis < spec.axes(); ++axis) {
    sampler.addressMode[axis] = normalised
                                    ? static_cast<CUaddress_mode>(random.below(4))
                                    : random.pick({CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER});
  }
  if (!integers) {
    for (float& part : sampler.borderColor) part = static_cast<float>(random.below(5)) / 4;
    if (random.one_in(2)) sampler.filterMode = CU_TR_FILTER_MODE_LINEAR;
  }
  if (levels == 0) return sampler;
  sampler.flags |= CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
  if (random.one_in(2)) sampler.mipmapFilterMode = sampler.filterMode;
  const unsigned first = random.below((levels + 1) / 2);
  sampler.minMipmapLevelClamp = static_cast<float>(first);
  sampler.maxMipmapLevelClamp = static_cast<float>(levels - 1 - random.below((levels - first + 1) / 2));
  return sampler;
}

std::string describe(const CUDA_TEXTURE_DESC& sampler) {
  const auto mode = [&](int axis) { return static_cast<int>(sampler.addressMode[axis]); };
  return fmt::format(
      "address modes [{}, {}, {}], filter {}, flags {:#x}, anisotropy {}, mipmap filter {}, bias {}, levels "
      "{} to {}, border [{}]",
      mode(0), mode(1), mode(2), static_cast<int>(sampler.filterMode), sampler.flags, sampler.maxAnisotropy,
      static_cast<int>(sampler.mipmapFilterMode), sampler.mipmapLevelBias, sampler.minMipmapLevelClamp,
      sampler.maxMipmapLevelClamp, fmt::join(sampler.borderColor, ", "));
}

CUDA_RESOURCE_VIEW_DESC random_view(Random& random, TextureModel& model) {
  // In the order of CUresourceViewFormat, which has each with 1, 2 and 4 channels.
  constexpr std::array k_formats{CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,
                                 CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
                                 CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32,
                                 CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
  ArraySpec& spec = model.spec;
  auto format = static_cast<unsigned>(std::ranges::find(k_formats, spec.format) - k_formats.begin());
  if (!is_floating(spec.format)) format ^= random.below(2);
  spec.format = k_formats.at(format);
  const CUDA_ARRAY3D_DESCRIPTOR whole = spec.descriptor();
  CUDA_RESOURCE_VIEW_DESC view{
      .format = static_cast<CUresourceViewFormat>(1 + 3 * format + spec.channels / 2),
      .width = whole.Width,
      .height = whole.Height,
      .depth = whole.Depth};
  const auto some = [&](std::size_t count, unsigned& first, unsigned& last) {
    first = random.below(count);
    last = first + random.below(count - first);
  };
  some(model.levels.size(), view.firstMipmapLevel, view.lastMipmapLevel);
  model.levels = {model.levels.begin() + view.firstMipmapLevel,
                  model.levels.begin() + view.lastMipmapLevel + 1};
  spec = spec.level(view.firstMipmapLevel);
  if ((whole.Flags & CUDA_ARRAY3D_LAYERED) == 0) return view;
  some(whole.Depth, view.firstLayer, view.lastLayer);
  for (Bytes& level : model.levels) {
    const auto layer = static_cast<std::ptrdiff_t>(level.size() / whole.Depth);
    level = {level.begin() + view.firstLayer * layer, level.begin() + (view.lastLayer + 1) * layer};
  }
  spec.extents[2] = view.lastLayer + 1 - view.firstLayer;
  return view;
}

std::string describe(const CUDA_RESOURCE_VIEW_DESC& view) {
  return fmt::format("{} x {} x {} in view format {:#x}, levels {} to {}, layers {} to {}", view.width,
                     view.height, view.depth, static_cast<int>(view.format), view.firstMipmapLevel,
                     view.lastMipmapLevel, view.firstLayer, view.lastLayer);
}

}  // namespace cumatrix::suite
