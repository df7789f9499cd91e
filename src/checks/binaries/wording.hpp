#pragma once

#include "cumatrix/checks/binaries.hpp"

namespace cumatrix::checks {

/// The first few, each on an indented line of its own, and how many more there are.
std::string first_lines(const std::vector<std::string>& items);

/// A name from inside a wheel, made fit for one line of a message.
std::string shown(std::string_view name);

/// Calls `visit(path, binary)` for each binary that was read whole and that a cell of this kind can load.
void each_native_binary(const WheelFacts& wheel, const Declared& declared,
                        const std::function<void(const std::string&, const binaries::Binary&)>& visit);

}  // namespace cumatrix::checks
