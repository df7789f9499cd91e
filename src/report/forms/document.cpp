#include "report/forms/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "report/groups.hpp"

namespace cumatrix::report {

void Table::drop_empty_columns() {
  for (auto column = static_cast<std::ptrdiff_t>(header.size()); column-- > 0;) {
    const auto is_empty = [&](const Line& line) { return line.values.begin()[column].empty(); };
    if (!std::all_of(lines.begin(), lines.end(), is_empty)) continue;
    header.erase(header.begin() + column);
    for (auto& line : lines) line.values.erase(line.values.begin() + column);
  }
}

std::vector<std::string> Table::Line::named_tests(std::size_t most) const {
  Groups<std::string> by_function;
  for (const auto& test : tests)
    by_function.add(test.ends_with(']') ? test.substr(0, test.find('[')) : test, test);
  std::vector<std::string> names;
  auto left = tests.size();
  for (const auto& [function, cases] : by_function) {
    if (names.size() == most && by_function.size() > most + 1) {
      names.push_back(fmt::format("and {} more", left));
      break;
    }
    names.push_back(cases.size() == 1 ? cases.front()
                                      : fmt::format("{}[...] ({} cases)", function, cases.size()));
    left -= cases.size();
  }
  return names;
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
