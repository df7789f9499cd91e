#pragma once

#include <vector>

#include "cumatrix/model/catalogue.hpp"

namespace cumatrix {

/// The stack, memory and launch families.
std::vector<CatalogueEntry> basic_entries();
std::vector<CatalogueEntry> tma_entries();
std::vector<CatalogueEntry> python_entries();

}  // namespace cumatrix
