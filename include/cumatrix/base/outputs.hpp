#pragma once

#include "cumatrix/base/files.hpp"

// A command never replaces a file that it reads. It names its outputs first, and each input is held to them.
namespace cumatrix {

/// `option` is how the user named it.
void declare_output(std::string option, Path path);
/// Throws InputError if this is a declared output, by whatever name or link. read_input_file() calls it.
void require_not_an_output(const Path& input);

}  // namespace cumatrix
