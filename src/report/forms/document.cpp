#include "report/forms/document.hpp"

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "report/json.hpp"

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

std::string printable(std::string_view text) {
  auto result = replace_all(replace_all(text, "\r\n", "\n"), "\t", " ");
  if (std::any_of(text.begin(), text.end(), [](unsigned char c) { return c > 0x7F; })) {
    result = Json::parse(json_text(result)).get<std::string>();
  }
  for (auto start = result.find("\033["); start != std::string::npos; start = result.find("\033[", start)) {
    const auto last = result.find_first_not_of("0123456789;", start + 2);
    result.erase(start, last == std::string::npos ? last : last + 1 - start);
  }
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; };
  std::replace_if(result.begin(), result.end(), is_control, '?');
  return result;
}

}  // namespace cumatrix::report
