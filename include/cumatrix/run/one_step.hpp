#pragma once

#include <string>
#include <vector>

#include "cumatrix/run/run.hpp"

// Part of a cell, to look into a failure. Run such a cell with Options::only_step set.
namespace cumatrix::run {

/// Throws InputError if the cell has no such step.
const Step& find_step(const Cell& cell, const std::string& id);

/// The planned cell without the steps after this one.
Cell up_to_step(Cell cell, const std::string& id);

/// Likewise, and the earlier steps only install. `arguments` become the command's "$@", or else go on the end
/// of its last line. Throws InputError if they can do neither.
Cell step_alone(Cell cell, const std::string& id, const std::vector<std::string>& arguments = {});

/// Installs what a step has, by default the closing one, and runs `words` there on our own streams; with no
/// words, bash. Returns their exit code, or ours if they did not start.
int open_shell(const Cell& cell, const std::string& step, const std::vector<std::string>& words,
               Options options, index::Client& client);

}  // namespace cumatrix::run
