#include "suite/check.hpp"

// The families that have no checks yet.
namespace cumatrix::suite {

std::vector<Check> stack_checks() {
  return {};
}
std::vector<Check> memory_checks() {
  return {};
}
std::vector<Check> launch_checks() {
  return {};
}

}  // namespace cumatrix::suite
