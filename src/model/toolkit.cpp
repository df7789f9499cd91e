#include "cumatrix/model/toolkit.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"

namespace cumatrix {

std::string toolkit_in_words(const ToolkitParts& parts) {
  return fmt::format("{} of CUDA {}", list_in_words(parts.components), parts.version);
}

std::string sanitizer_in_words(const Sanitizer& sanitizer) {
  std::string words = "compute-sanitizer";
  for (const auto& option : sanitizer.options) words += ' ' + option;
  if (!sanitizer.from.version.empty()) words += ", from CUDA " + sanitizer.from.version;
  if (!sanitizer.only.empty()) words += ", for " + list_in_words(sanitizer.only);
  return words;
}

}  // namespace cumatrix
