#include "suite/check.hpp"
#include "suite/tma/export.hpp"

namespace cumatrix::suite {

std::vector<Check> tma_checks() {
  return {};
}
std::string tma::export_cases(std::uint64_t) {
  throw std::logic_error("there are no TMA cases yet");
}

}  // namespace cumatrix::suite
