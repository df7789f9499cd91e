#include "cumatrix/matrix/cover.hpp"

namespace cumatrix::matrix {

std::vector<Picks> cover(const CoverModel& model) {
  throw InputError(model.location, "`cover` is not implemented", "remove it to get every combination");
}

}  // namespace cumatrix::matrix
