#pragma once

#include <map>
#include <string>
#include <utility>

#include "cumatrix/run/run.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

/// By file name and planned hash.
using FetchedFiles = std::map<std::pair<std::string, std::string>, Path>;

/// Finds the files of all steps in the wheel folders or the cache, or downloads them, and checks their
/// hashes. Throws Halt if one cannot be had.
FetchedFiles fetch_files(const Cell& cell, const Options& options, index::Client& client, Workspace& space);

}  // namespace cumatrix::run
