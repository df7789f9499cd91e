#pragma once

#include <cstdint>
#include <string>

namespace cumatrix::suite::tma {

/// Small cases with the host model's bytes, and the kernel that runs them, as the JSON that docs/tma.md
/// describes. Needs no GPU.
std::string export_cases(std::uint64_t seed);

}  // namespace cumatrix::suite::tma
