#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {
namespace {

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

std::string on_one_line(std::string_view text) {
  return replace_all(printable(text), "\n", " ");
}

/// A test's id is one word, blanks and all, so that it can be copied: "t.py::test_add[shape=(2, 3)]".
std::vector<std::string> unbroken_words(std::string_view line) {
  const auto is_open_id = [](const std::string& word) {
    return word.find("::") < word.find('[') && std::ranges::count(word, '[') > std::ranges::count(word, ']');
  };
  std::vector<std::string> words;
  for (auto& word : split(line, ' ')) {
    if (words.size() == 1 && is_open_id(words.front())) {
      words.front() += ' ' + word;
    } else {
      words.push_back(std::move(word));
    }
  }
  return words;
}

/// Each line of `text` after `margin` blanks. A long one is broken between words, and hangs.
std::string wrapped(std::string_view text, std::size_t margin) {
  std::string result;
  for (const auto& source : split(printable(text), '\n')) {
    const auto lead = source.find_first_not_of(' ');
    if (lead == std::string::npos) continue;
    std::string line(margin + lead, ' ');
    // A command has to survive being pasted.
    if (trim(source).starts_with("replay: ") || trim(source).starts_with("reproduce: ")) {
      result += line + source.substr(lead) + '\n';
      continue;
    }
    std::size_t width = line.size();
    bool started = false;
    for (const auto& word : unbroken_words(std::string_view(source).substr(lead))) {
      if (started && width + 1 + width_of(word) > k_columns) {
        if (word.empty()) continue;
        result += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
        line.assign(margin + lead + 4, ' ');
        width = line.size();
      } else if (started) {
        line += ' ';
        ++width;
      }
      line += word;
      width += width_of(word);
      started = true;
    }
    result += line + '\n';
  }
  return result;
}

class Terminal {
public:
  explicit Terminal(bool colour) : m_colour(colour) {}

  std::string table(const Table& table) const {
    const bool has_tests = table.most_tests > 0;
    std::vector<std::size_t> widths;
    std::size_t used = 0;
    for (std::size_t column = 0; column < table.header.size(); ++column) {
      auto width = width_of(table.header[column]);
      for (const auto& line : table.lines)
        width = std::max(width, width_of(on_one_line(line.values[column])));
      const bool wraps = has_tests && column + 1 == table.header.size();
      const bool fits = wraps || used + 2 + width <= k_columns;
      widths.push_back(fits ? width : 0);
      if (fits && !wraps) used += 2 + width;
    }
    auto text = painted(wrapped(table.title, 0), table.title, "1") + wrapped(table.caption, 2);
    const auto header = fitting_columns(table.header, widths);
    text += painted(header, std::string(trim(header)), "2");
    for (const auto& line : table.lines) {
      auto row = fitting_columns(line.values, widths);
      if (has_tests && width_of(row) > k_columns + 1)
        row = row.substr(0, used + 2) +
              wrapped(trim(on_one_line(line.values.back())), used + 2).substr(used + 2);
      text += painted(row, line.values.front(), code_of(line.tone));
      std::vector<std::string> rest;
      for (std::size_t column = 0; column < widths.size(); ++column) {
        if (widths[column] == 0 && !line.values[column].empty()) {
          rest.push_back(table.header[column] + ": " + on_one_line(line.values[column]));
        }
      }
      text += wrapped(join(rest, "; "), 6);
      for (const auto& test : line.named_tests(table.most_tests)) {
        const auto name = on_one_line(test);
        text += painted(std::string(widths.front() + 6, ' ') + name + '\n', name,
                        line.tone == Tone::bad ? "" : "2");
      }
    }
    return text;
  }

  std::string note(const Note& note) const {
    const auto place = note.location.file.empty() ? "" : note.location.to_string() + ": ";
    auto text =
        painted(wrapped(place + note.label + ": " + note.title, 0), note.label + ':', code_of(note.tone));
    for (const auto& part : note.body) text += wrapped(part, 2);
    return text;
  }

  std::string ending(const Document& document) const {
    const auto verdict = document.headline.substr(0, document.headline.find(':'));
    return wrapped(join(document.remarks, "\n"), 0) +
           painted(wrapped(document.headline, 0), verdict, code_of(document.tone));
  }

private:
  static std::string_view code_of(Tone tone) {
    switch (tone) {
      case Tone::good: return "32";
      case Tone::warning: return "33";
      case Tone::bad: return "1;31";
      default: return "";
    }
  }

  /// A column of width 0 is left for the line below.
  static std::string fitting_columns(const std::vector<std::string>& values,
                                     const std::vector<std::size_t>& widths) {
    std::string line;
    for (std::size_t column = 0; column < widths.size(); ++column) {
      if (widths[column] == 0) continue;
      const auto value = on_one_line(values[column]);
      line += "  " + value + std::string(widths[column] - width_of(value), ' ');
    }
    return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }

  /// Colours `part` after the layout is done, so that the codes take no columns.
  std::string painted(std::string text, const std::string& part, std::string_view code) const {
    const auto start = text.find(part);
    if (!m_colour || code.empty() || part.empty() || start == std::string::npos) return text;
    return text.replace(start, part.size(), fmt::format("\033[{}m{}\033[0m", code, part));
  }

  bool m_colour;
};

}  // namespace

std::string to_terminal(const Document& document, bool colour) {
  const Terminal terminal(colour);
  std::vector<std::string> blocks;
  for (const auto& table : document.cells) blocks.push_back(terminal.table(table));
  for (const auto& table : document.appendix) blocks.push_back(terminal.table(table));
  for (const auto& note : document.notes) blocks.push_back(terminal.note(note));
  blocks.push_back(terminal.ending(document));
  return join(blocks, "\n");
}

}  // namespace cumatrix::report
