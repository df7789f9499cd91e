#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/files.hpp"
#include "cumatrix/model/result.hpp"

namespace cumatrix::run {

/// The cases of a JUnit file, at any depth of suites. Throws InputError, naming `file`.
std::vector<TestCase> parse_junit(std::string_view xml, const std::string& file);

/// The files that `glob` matches from `folder`, sorted. `*` stays within a name, and `**` is any folders.
std::vector<Path> files_matching(const Path& folder, std::string_view glob);

}  // namespace cumatrix::run
