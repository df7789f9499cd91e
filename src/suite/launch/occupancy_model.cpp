#include "suite/launch/occupancy_model.hpp"

#include <algorithm>

namespace cumatrix::suite {

Occupancy model_occupancy(const Multiprocessor& limits, int threads, int registers_a_thread, int shared) {
  const auto units = [](int size, int unit) { return (size + unit - 1) / unit; };
  const int warps = units(threads, 32);
  // A warp takes its registers, in units of 256, from one of four files.
  const int warps_a_file = limits.registers / 4 / (256 * std::max(units(32 * registers_a_thread, 256), 1));
  const int blocks = std::min({limits.blocks, limits.threads / 32 / warps, 4 * warps_a_file / warps});
  const int bytes = std::max(shared + limits.reserved_shared, 1);
  return {std::min(blocks, limits.shared / (256 * units(bytes, 256))),
          std::min(blocks, limits.shared / bytes)};
}

}  // namespace cumatrix::suite
