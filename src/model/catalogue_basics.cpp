#include "model/catalogue_parts.hpp"

namespace cumatrix {

std::vector<CatalogueEntry> basic_entries() {
  return {};
}

}  // namespace cumatrix
