#include "report/forms/document.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::report {

void Table::drop_empty_columns() {
  for (auto column = static_cast<std::ptrdiff_t>(header.size()); column-- > 0;) {
    const auto is_empty = [&](const Line& line) { return line.values.begin()[column].empty(); };
    if (!std::all_of(lines.begin(), lines.end(), is_empty)) continue;
    header.erase(header.begin() + column);
    for (auto& line : lines) line.values.erase(line.values.begin() + column);
  }
}

std::vector<github::Annotation> to_annotations(const Document& document) {
  std::vector<github::Annotation> annotations;
  for (const auto& note : document.notes) {
    if (note.tone != Tone::bad && note.tone != Tone::warning) continue;
    annotations.push_back({.severity = note.tone == Tone::bad ? Severity::error : Severity::warning,
                           .location = note.location,
                           .title = note.label,
                           .message = printable(trim(note.title + '\n' + join(note.body, "\n")))});
  }
  return annotations;
}

}  // namespace cumatrix::report
