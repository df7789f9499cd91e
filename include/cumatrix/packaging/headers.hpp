#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cumatrix {

/// A METADATA file, whose format is that of e-mail.
struct MetadataHeaders {
  struct Field {
    std::string key;    ///< In lower case.
    std::string value;  ///< On one line.
  };

  std::vector<Field> fields;
  std::string_view body;  ///< Points into the text.

  /// Keeps the fields whose keys are `wanted`, or all if that is null.
  static MetadataHeaders parse(std::string_view text, bool (*wanted)(std::string_view) = nullptr);

  /// Empty if it has none.
  std::string_view first(std::string_view key) const;
  std::vector<std::string> all(std::string_view key) const;
};

}  // namespace cumatrix
