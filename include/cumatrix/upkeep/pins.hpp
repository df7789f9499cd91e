#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cumatrix/upkeep/edits.hpp"

// Values in other files that the rules' `pins` tie to versions.yml.
namespace cumatrix::upkeep {

/// Gives a file's bytes, or nothing if it is absent.
using ReadFile = std::function<std::optional<std::string>(const std::string& name)>;

/// An error for each value that does not follow. An absent file gives none: loading has warned of it.
std::vector<Diagnostic> check_pins(const config::Project& project, const ReadFile& read);

/// Edits the pins that followed `before` to follow `after`. What it cannot edit is left for check_pins().
/// Returns a note for each value that it overwrote though it had not followed `before`.
std::vector<std::string> move_pins(const config::Project& before, const config::Project& after,
                                   std::map<std::string, FileEdits>& files);

/// All that `cumatrix lint` reports, by file and line.
std::vector<Diagnostic> lint_all(const config::Project& project, const ReadFile& read);

}  // namespace cumatrix::upkeep
