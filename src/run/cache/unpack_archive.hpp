#pragma once

#include <set>
#include <string>

#include "cumatrix/base/files.hpp"

namespace cumatrix::run {

/// Unpacks one of the toolkit's archives into `root`, without its top folder. Throws Halt if it is damaged,
/// or has a member that would land outside.
void unpack_archive(const Path& archive, const std::string& root);

/// Whether one of the folders on the way to `name` is among the symbolic links.
bool passes_through(const std::string& name, const std::set<std::string>& links);

}  // namespace cumatrix::run
