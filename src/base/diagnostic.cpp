#include "cumatrix/base/diagnostic.hpp"

#include <fmt/format.h>

#include <utility>

#include "cumatrix/base/text.hpp"

namespace cumatrix {
namespace {

std::string all_as_text(const std::vector<Diagnostic>& diagnostics) {
  std::vector<std::string> texts;
  for (const auto& diagnostic : diagnostics) texts.push_back(diagnostic.to_string());
  return join(texts, "\n");
}

}  // namespace

std::string Location::to_string() const {
  return line > 0 ? fmt::format("{}:{}", file, line) : file;
}

std::string Diagnostic::to_string() const {
  std::string text = location.file.empty() ? "" : location.to_string() + ": ";
  text += (severity == Severity::error ? "error: " : "warning: ") + message;
  return remedy.empty() ? text : text + "\n  fix: " + remedy;
}

InputError::InputError(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(all_as_text(diagnostics)), m_diagnostics(std::move(diagnostics)) {}

InputError::InputError(Location location, std::string message, std::string remedy)
    : InputError(std::vector<Diagnostic>{
          {.location = std::move(location), .message = std::move(message), .remedy = std::move(remedy)}}) {}

}  // namespace cumatrix
