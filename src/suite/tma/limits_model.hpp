#pragma once

#include <cstdint>
#include <string_view>

#include "suite/random.hpp"
#include "suite/tma/map.hpp"

// Which maps an encoder must take and which it must refuse.
namespace cumatrix::suite::tma {

struct Judgement {
  /// `open` is where cuda.h is silent, or where it and real drivers disagree: either answer will do.
  enum class Kind { legal, illegal, open };

  Kind kind = Kind::legal;
  std::string_view rule;  ///< The first that it breaks, or that is open.
};

Judgement judge(const MapSpec& spec, std::uint64_t address, int sm);

/// A map, and the offset of its address from a multiple of 256.
struct Proposal {
  MapSpec spec;
  std::uint32_t misalignment = 0;
};

/// A legal map with one argument moved to just inside or just outside a limit.
Proposal propose_near_limit(Random& random);

/// An im2col corner's offsets are from minus this to one less than it.
int corner_limit(int rank);

}  // namespace cumatrix::suite::tma
