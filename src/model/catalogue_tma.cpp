#include "model/catalogue_parts.hpp"

namespace cumatrix {
namespace {

std::string lacks_multicast(const Stack& stack) {
  return stack.declared.sm / 10 == 12 ? "compute capability 12 only emulates it in software" : "";
}

}  // namespace

std::vector<CatalogueEntry> tma_entries() {
  const Needs hopper{.sm = 90};
  const auto on_each_route = [&](std::string_view id, std::string_view summary) {
    return CatalogueEntry{.id = id, .summary = summary, .needs = hopper};
  };
  return {
      {"tma.encode", "The encoders accept exactly the legal maps", {Route::driver}, hopper},
      on_each_route("tma.load", "Tiled loads bring the box, for every rank, type and stride"),
      on_each_route("tma.store", "Tiled stores write the box and nothing else"),
      on_each_route("tma.edges", "Outside the tensor, loads fill and stores clip"),
      on_each_route("tma.layout", "Swizzled and interleaved tiles lie in shared memory as specified"),
      on_each_route("tma.bulk", "Linear copies arrive, through a pipeline of barriers and between blocks"),
      on_each_route("tma.im2col", "im2col loads and stores walk the pixels of their bounding box"),
      on_each_route("tma.reduce", "Reducing stores give exact results, also when blocks contend"),
      {.id = "tma.multicast",
       .summary = "A multicast reaches the blocks of its mask and no others",
       .needs = {.sm = 90, .excuse = lacks_multicast}},
      on_each_route("tma.replace-address", "A map follows a new address, and its earlier copies do not"),
      {.id = "tma.edit",
       .summary = "A map edited on the device acts as a freshly encoded one",
       .needs = {.sm = 90, .nvrtc = "12.3", .own_target = true}},
      on_each_route("tma.delivery", "Maps work from parameters, constant memory and graphs"),
      on_each_route("tma.backing", "Tensors work in each kind of memory, and next to unmapped pages"),
      on_each_route("tma.sweep",
                    "Random cases hold for every legal rank, type, swizzle, interleave, fill and edge"),
      on_each_route("tma.bandwidth", "A large tiled copy is exact; its speed is reported"),
  };
}

}  // namespace cumatrix
