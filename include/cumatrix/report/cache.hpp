#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cumatrix/report/output.hpp"

namespace cumatrix::report {

struct CacheSummary {
  struct Part {
    std::string name;
    std::uint64_t entries = 0;
    std::uint64_t bytes = 0;
  };

  std::string folder;
  std::uint64_t limit = 0;
  std::vector<Part> parts;
};

void emit_cache(const CacheSummary& cache, const Output& output);

}  // namespace cumatrix::report
