#include "suite/tma/export.hpp"

#include <fmt/format.h>

#include "cumatrix/base/json.hpp"
#include "suite/kernels.hpp"
#include "suite/tma/batch.hpp"
#include "suite/tma/copy_cases.hpp"

namespace cumatrix::suite::tma {
namespace {

constexpr int k_exported_cases = 240;
constexpr std::uint32_t k_largest_exported = 4096;

std::string hex_of(ByteView bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

template <typename Values>
auto first_of(const Values& values, int count) {
  return std::vector(values.begin(), values.begin() + count);
}

/// Every other case is one that a strided array view can describe: no interleave and no element strides.
Copy make_exported(Random& random, int index) {
  for (;;) {
    const Copy copy = index % 6 >= 4 ? make_im2col(random, Action::load_im2col) : make_any_tiled(random);
    const bool simple = !copy.map.interleaved() && copy.map.element_strides == MapSpec().element_strides;
    const bool whole = copy.map.extents[copy.map.rank - 1] <= k_largest_exported;
    const bool small = copy.reach <= k_largest_exported && job_of(copy, 0).window <= k_largest_exported;
    if (whole && small && (simple || index % 2 == 1)) return copy;
  }
}

json::Json arguments_of(const Copy& copy) {
  const MapSpec& spec = copy.map;
  json::Json json{{"kind", spec.im2col ? "im2col" : name_of(copy.action)},
                  {"description", describe(copy)},
                  {"type", spec.type},
                  {"type_name", name_of(spec.type)},
                  {"element_bytes", size_of(spec.type)},
                  {"rank", spec.rank},
                  {"extents", first_of(spec.extents, spec.rank)},
                  {"strides", first_of(spec.strides, spec.rank - 1)},
                  {"box", first_of(spec.box, spec.rank)},
                  {"element_strides", first_of(spec.element_strides, spec.rank)},
                  {"interleave", spec.interleave},
                  {"swizzle", spec.swizzle},
                  {"l2", spec.l2_promotion},
                  {"fill", spec.fill},
                  {"origin", first_of(copy.origin, spec.rank)}};
  if (spec.im2col) {
    json["lower"] = first_of(spec.lower, spec.rank - 2);
    json["upper"] = first_of(spec.upper, spec.rank - 2);
    json["channels"] = spec.box[0];
    json["pixels"] = spec.pixels;
    json["offsets"] = first_of(copy.offsets, spec.rank - 2);
  }
  return json;
}

json::Json exported_case(std::uint64_t seed, int index) {
  Random random(seed, index);
  const Copy copy = make_exported(random, index);
  const Bytes source = random.bytes(copy.base_offset + copy.reach);
  Batch batch(source);
  batch.add(index, copy, random);
  const Batch::Entry& entry = batch.entries().front();

  // A store's part of the batch is its tile and then its guarded tensor, which here become two buffers.
  const ByteView block = batch.data();
  const std::uint32_t split = copy.loads() ? 0 : entry.job.window;
  json::Json json = arguments_of(copy);
  json["base_offset"] = entry.tensor_offset - split;
  json["global"] = hex_of(copy.loads() ? ByteView(source) : block.subspan(split));
  json["job"] = hex_of({reinterpret_cast<const std::uint8_t*>(&entry.job), sizeof(BlockJob)});
  json["data"] = hex_of(copy.loads() ? block : block.first(split));
  json["output_offset"] = 0;
  batch.apply_model();
  json["expected"] = hex_of(block.subspan(split));
  return json;
}

}  // namespace

std::string export_cases(std::uint64_t seed) {
  json::Json json{{"schema", 1},
                  {"source", kernel_unit("tma_tensor").source},
                  {"kernels", {{"tma_by_parameter", {"map", "job", "data"}}}},
                  {"threads", k_job_threads},
                  {"shared_bytes", shared_bytes_for(k_largest_exported)}};
  for (int index = 0; index < k_exported_cases; ++index) json["cases"].push_back(exported_case(seed, index));
  return json::dump(json) + "\n";
}

}  // namespace cumatrix::suite::tma
