#pragma once

#include <string_view>
#include <vector>

#include "suite/resources.hpp"

namespace cumatrix::suite {

/// A device attribute, and the value that it must have.
struct Capability {
  CUdevice_attribute attribute;
  std::string_view name;
  std::string_view check;  ///< The check that relies on it.
  int value = 1;
};

/// Those of the checks that the stack's GPU, driver and platform must be able to run.
std::vector<Capability> capabilities_of(const Stack& stack);

/// Throws Failure if the device denies what the running check relies on.
void require_capabilities(Context& context);

/// For a check that goes through the kinds. Whether the machine may lack one is for stack.capabilities to
/// say.
bool has_memory(MemoryKind kind);

/// The most blocks that a cluster of this kernel takes with no opt-in: 8, or fewer on a small GPU or a slice.
unsigned portable_cluster_size(const Context& context, CUfunction kernel, const Shape& shape = {});

std::size_t free_memory();
/// Device memory of the first of `sizes` that there is room for beside other jobs. Throws BadRunner if none.
Region allocate_what_fits(Resources& resources, std::initializer_list<std::size_t> sizes);
/// Whether other jobs explain a check's failure: it ran out of memory, and with all of its own given back,
/// the GPU has less free than a check and its child's context may take.
bool was_crowded_out(std::string_view failure, std::size_t free);

}  // namespace cumatrix::suite
