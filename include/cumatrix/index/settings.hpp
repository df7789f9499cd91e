#pragma once

#include <string>

namespace cumatrix::index {

/// The index that the user's installer would use: PIP_INDEX_URL, else UV_DEFAULT_INDEX or UV_INDEX_URL, else
/// pip's configuration files, else the build's CUMATRIX_DEFAULT_INDEX, which may be empty. It may hold
/// credentials: never print it.
std::string default_index_url();

}  // namespace cumatrix::index
