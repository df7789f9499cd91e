#pragma once

#include <string_view>
#include <vector>

#include "suite/context.hpp"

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

}  // namespace cumatrix::suite
