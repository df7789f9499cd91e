#pragma once

#include "config/reader.hpp"
#include "cumatrix/config/project.hpp"

namespace cumatrix::config {

/// A plain value in a selector.
struct SelectorWord {
  rules::Condition condition;  ///< That holds it.
  Node word;
};

/// A rule whose selector just misses applies nowhere, and nothing else would show it. So it is a fault if a
/// word is never its fact's value, but is a typo away from one, or the first parts of one.
void check_near_misses(Reader& reader, const Project& project, const std::vector<SelectorWord>& words);

}  // namespace cumatrix::config
