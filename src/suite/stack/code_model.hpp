#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Which code a driver can take. CUDA versions are as the driver counts, and PTX 8.5 is 85.
namespace cumatrix::suite {

/// The newest PTX that a driver for that CUDA compiles.
int newest_ptx(int driver_cuda);
/// From its .version directive. Throws std::invalid_argument if it has none.
int ptx_version(std::string_view ptx);
std::string with_ptx_version(std::string_view ptx, int version);
/// The first PTX in an uncompressed fatbin; empty if there is none.
std::string ptx_in_fatbin(std::string_view image);

/// The target to compile for: the newest of `targets` that is no newer than the GPU, or 0. Code for
/// a Tegra chip runs on that chip alone.
int best_target(const std::vector<int>& targets, int sm);

/// What write_triangles leaves with `count` threads.
std::vector<std::uint32_t> model_triangles(std::uint32_t base, unsigned count);

}  // namespace cumatrix::suite
