#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/packaging/parse_error.hpp"
#include "cumatrix/packaging/requirement.hpp"
#include "cumatrix/packaging/specifier.hpp"
#include "cumatrix/packaging/version.hpp"

namespace cumatrix {

/// What resolution needs of a wheel's METADATA file.
struct CoreMetadata {
  std::string name;  ///< Normalised.
  Version version;
  SpecifierSet requires_python;  ///< Empty when absent or invalid, since pip ignores an invalid one.
  std::vector<Requirement> requires_dist;
  std::vector<std::string> provides_extra;  ///< Normalised, in file order, each once.
  /// Why installers refuse this wheel, such as "invalid Requires-Dist: ..."; empty for a sound one.
  std::string fault;

  /// Reads the headers and no further. Throws ParseError when the text has no Name or no Version,
  /// and so is something else than metadata, such as a login page.
  static CoreMetadata parse(std::string_view text);

  /// Only the headers that parse() reads, which give the same result: what a cache or recording keeps.
  static std::string essentials(std::string_view text);
};

}  // namespace cumatrix
