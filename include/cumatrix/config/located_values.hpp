#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"

// Values in files that are not ours, with the bytes that spell them.
namespace cumatrix::config {

struct LocatedValue {
  std::string text;
  int line = 0;
  std::optional<Span> span;  ///< Inside any quotes; absent if the file does not spell it as it is.
};

/// The scalar at a dotted key, or each scalar of the list there; none if there is no such key.
/// These throw InputError for a file that does not parse.
std::vector<LocatedValue> toml_values(const SourceFile& file, const std::string& key);
std::vector<LocatedValue> yaml_values(const SourceFile& file, const std::string& key);
/// The keys of the table at a dotted key, in which `[0]` is an array's item; none if it is no table.
std::vector<std::string> toml_keys(const SourceFile& file, const std::string& key);
/// The one group of each match, within lines.
std::vector<LocatedValue> pattern_values(const SourceFile& file, const std::string& pattern,
                                         const Location& origin);

}  // namespace cumatrix::config
