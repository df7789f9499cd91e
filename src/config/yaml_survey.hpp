#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::config {

/// What a quick pass over a file finds before yaml-cpp sees it. That parser queues a whole flow collection
/// before it reports any of it, so limits must be checked first; and its messages name its own state, seldom
/// the typo behind it.
struct YamlSurvey {
  /// As Document::hints.
  std::vector<Diagnostic> hints;
  /// The first quote or bracket that is never closed.
  std::optional<Diagnostic> unclosed;
  /// The first value of which the parser would drop a part, or that would swallow the next keys, in silence.
  std::optional<Diagnostic> misreading;

  /// The likeliest cause of the parser's complaint.
  Diagnostic explain(const Location& location, const std::string& complaint) const;
};

/// Throws InputError for a passed limit, and for nothing else.
YamlSurvey survey_yaml(const std::string& file, std::string text);

Diagnostic too_deep(Location location);
Diagnostic too_many_nodes(Location location);

}  // namespace cumatrix::config
