#pragma once

#include "cumatrix/binaries/read.hpp"
#include "cumatrix/model/hardware.hpp"
#include "cumatrix/report/output.hpp"

namespace cumatrix::report {

struct InspectedWheel {
  std::string file;
  binaries::Contents contents;
};

/// For each wheel a table of its libraries by GPU, and what it needs from outside itself; or JSON.
void emit_inspection(const std::vector<InspectedWheel>& wheels, const HardwareFacts& hardware,
                     const Output& output);

}  // namespace cumatrix::report
