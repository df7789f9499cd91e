#pragma once

#include "cumatrix/checks/binaries.hpp"

// A wheel may hold builds of one library for several GPU stacks, and load the one that fits the machine.
namespace cumatrix::checks {

/// It links AMD's or Intel's GPU libraries, and leaves CUDA to another binary of the wheel.
bool is_other_back_end(const binaries::Binary& binary, const WheelFacts& wheel);

/// Whether the binary at `path`, which needs major `number` of some library, can be a build of the same thing
/// as the `other`: its path names that major or differs only in numbers, or they export mostly the same.
bool is_twin(const std::string& path, const binaries::Binary& binary, long long number,
             const std::string& other_path, const binaries::Binary& other);

/// It is for another CUDA major than the row's, and the wheel has its twin for the row's.
bool is_other_majors_build(const std::string& path, const binaries::Binary& binary, const WheelFacts& wheel,
                           const Declared& declared);

}  // namespace cumatrix::checks
