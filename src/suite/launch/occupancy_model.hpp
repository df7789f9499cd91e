#pragma once

namespace cumatrix::suite {

/// What one multiprocessor has.
struct Multiprocessor {
  int threads = 0;
  int blocks = 0;
  int registers = 0;
  int shared = 0;
  int reserved_shared = 0;  ///< Of each block.
};

struct Occupancy {
  int least = 0;
  int most = 0;
};

/// How many blocks fit at once. It is a range, as GPUs hand out shared memory in units of up to 256 bytes.
Occupancy model_occupancy(const Multiprocessor& limits, int threads, int registers_a_thread, int shared);

}  // namespace cumatrix::suite
