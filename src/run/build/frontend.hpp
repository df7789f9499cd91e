#pragma once

#include "cumatrix/run/build.hpp"
#include "run/workspace.hpp"

namespace cumatrix::run {

bool builds_with_uv(const BuildOptions& options);

/// Has uv or pip build `sources`, a folder or an sdist, into `out`. `python` is a path, or for uv a version
/// to download. Gives the result of the last command, whose `out` holds the end of its log.
ProcessResult run_build_frontend(const Recipe& recipe, const BuildOptions& options, const std::string& python,
                                 const Path& sources, const Path& out, Workspace& space);

}  // namespace cumatrix::run
