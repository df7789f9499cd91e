#pragma once

#include <stdexcept>

namespace cumatrix {

/// Text that breaks a packaging standard. what() is one line that quotes the input and names the
/// fault; the caller adds the file and line.
class ParseError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

}  // namespace cumatrix
