#pragma once

#include "cumatrix/checks/finding.hpp"

namespace cumatrix::checks {

/// Whether this GPU, driver and toolkit can work together.
Findings check_hardware(const Declared& declared, const HardwareFacts& facts);

/// All that can be told with no index, and so by `lint` too: the steps and the hardware.
Findings check_row(const Cell& cell, const HardwareFacts& facts);

}  // namespace cumatrix::checks
