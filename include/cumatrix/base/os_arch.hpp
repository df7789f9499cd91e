#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cumatrix {

/// Cells run on the first two. The rest can only be the host that plans.
enum class Os { linux, windows, macos, other };
enum class Arch { amd64, arm64, other };

/// As the matrix spells them.
std::string to_string(Os os);
std::string to_string(Arch arch);
/// Only those that a cell can have.
std::optional<Os> parse_os(std::string_view name);
std::optional<Arch> parse_arch(std::string_view name);

}  // namespace cumatrix
