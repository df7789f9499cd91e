#pragma once

#include "suite/launch/programs/bench.hpp"

namespace cumatrix::suite {

/// Makes a script's calls, and throws Failure at the first thing that the model does not allow.
void perform(ProgramBench& bench, const Script& script, std::uint64_t seed);

}  // namespace cumatrix::suite
