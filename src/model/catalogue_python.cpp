#include <utility>

#include "model/catalogue_parts.hpp"

namespace cumatrix {
namespace {

std::string lacks_cuda_packages(const Stack& stack) {
  for (const char* package : {"cuda-bindings", "cuda-core", "cuda-pathfinder", "torch"}) {
    if (stack.version_of(package)) return {};
  }
  return "the cell has none of cuda-bindings, cuda-core, cuda-pathfinder and torch";
}

}  // namespace

std::vector<CatalogueEntry> python_entries() {
  const auto entry = [](std::string_view id, std::string_view summary, Needs needs) {
    return CatalogueEntry{id, summary, {Route::python}, std::move(needs)};
  };
  const PackageNeed bindings{"cuda-bindings"};
  const PackageNeed core{"cuda-core", "0.5"};
  const PackageNeed torch{"torch"};
  const PackageNeed nvrtc{k_nvrtc_package};
  return {
      entry("stack.imports", "Each package imports under the cell's environment",
            {.excuse = lacks_cuda_packages}),
      entry("stack.libraries", "The CUDA libraries loaded are those of the plan",
            {.excuse = lacks_cuda_packages}),
      entry("memory.bindings", "Allocations and copies work through cuda-bindings", {.packages = {bindings}}),
      entry("memory.core", "Buffers work through cuda-core", {.packages = {bindings, core}}),
      entry("memory.torch", "torch tensors hold their data", {.packages = {torch}}),
      entry("launch.bindings", "Kernels launch through cuda-bindings", {.packages = {bindings, nvrtc}}),
      entry("launch.default-stream", "The default stream is the one asked for", {.packages = {bindings}}),
      entry("launch.core", "Kernels launch through cuda-core", {.packages = {bindings, core, nvrtc}}),
      entry("tma.bindings", "Maps built by cuda-bindings work", {.sm = 90, .packages = {bindings, nvrtc}}),
      entry("tma.core", "Maps built by cuda-core work",
            {.sm = 90, .packages = {bindings, {"cuda-core", "0.7"}, nvrtc}}),
      entry("tma.torch", "Maps of torch tensors work", {.sm = 90, .packages = {bindings, torch, nvrtc}}),
  };
}

}  // namespace cumatrix
