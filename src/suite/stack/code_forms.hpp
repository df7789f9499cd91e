#pragma once

#include <string>
#include <string_view>

#include "suite/context.hpp"

namespace cumatrix::suite {

/// An image of kernels/UNIT.cu that this GPU loads: the embedded one if it can, and else NVRTC's.
std::string portable_image(const Context& context, std::string_view unit);

/// Whether this driver compiles that PTX.
bool driver_takes(std::string_view ptx);

/// Loads an image of kernels/stack.cu, and holds its kernel to the model.
void expect_image_runs(Context& context, const std::string& image, Random& random);

}  // namespace cumatrix::suite
