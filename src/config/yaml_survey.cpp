#include "config/yaml_survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"

namespace cumatrix::config {
namespace {

constexpr auto k_nowhere = std::string_view::npos;
constexpr const char* k_quote_it = "put the whole value in quotes";

struct Typo {
  std::string_view start;  ///< Of a line's content, a key or a value.
  const char* message;
  const char* remedy;
  Severity severity = Severity::error;
};
constexpr Typo k_typos[] = {
    {"\t", "this line is indented with a tab", "indent with spaces"},
    {"\xc2\xa0", "this line is indented with a no-break space", "indent with spaces"},
    {":\xc2\xa0", "a no-break space follows a colon here", "type a plain space"},
    {"\xe2\x80\x98", "a value here starts with a curly quote", "type a straight one", Severity::warning},
    {"\xe2\x80\x9c", "a value here starts with a curly quote", "type a straight one", Severity::warning},
    {"<<<<<<< ", "a merge conflict starts here", "resolve it"},
    {"```", "this is a Markdown fence", "remove it"},
    {">", "a value that starts with > needs quotes", "write it as in '>=13'"},
    {",", "this comma is outside any brackets", "remove it"},
    {"-{", "this - has no space after it", "add one"}};

/// The end of the text counts as a blank.
bool is_among(std::string_view characters, std::string_view text, std::size_t at) {
  return characters.find(at < text.size() ? text[at] : ' ') != k_nowhere;
}

bool blank_at(std::string_view text, std::size_t at) {
  return is_among(" \t\r", text, at);
}

/// Follows just enough of the syntax to tell punctuation from text.
class Surveyor {
public:
  explicit Surveyor(const std::string& file) : m_here{file} {}

  YamlSurvey run(std::string_view text) {
    while (!text.empty()) {
      const auto end = std::min(text.find('\n'), text.size());
      ++m_here.line;
      read_line(text.substr(0, end));
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (!m_open.empty() && !m_found.unclosed)
      m_found.unclosed = never_closed(m_quote ? m_open.back() : m_open[0]);
    return std::move(m_found);
  }

private:
  using Opener = std::pair<char, int>;  ///< With its line.
  enum class Text { none, plain, block };

  void read_line(std::string_view line) {
    if (trim(line).empty()) return;
    const auto indent = line.find_first_not_of(' ');
    const bool nested = static_cast<int>(indent) > m_parent;
    if (m_quote) {
      if (!nested && !m_found.unclosed) m_found.misreading = m_found.unclosed = never_closed(m_open.back());
      return read_tokens(line, skip_quoted(line, 0));
    }
    if (line.starts_with("---") && blank_at(line, 3)) {
      m_parent = -1;
      return read_tokens(line, 3);
    }
    if (m_text == Text::block && nested) {
      // So the digit of a `>2` gave the indentation of its text.
      if (m_found.misreading && m_found.misreading->location.line == m_block_line) m_found.misreading.reset();
      return;
    }
    const bool is_comment = trim(line).starts_with('#');
    if (line[indent] == '\t' && m_open.empty() && !is_comment) look_for_typo(line.substr(indent));
    if (m_text != Text::plain || !m_open.empty() || !nested || is_comment) read_tokens(line, indent);
  }

  /// Gives the position after the closing quote, or the line's end.
  std::size_t skip_quoted(std::string_view line, std::size_t at) {
    for (; at < line.size() && m_quote; ++at) {
      if (m_quote == '"' ? line[at] == '\\' : line.substr(at, 2) == "''") {
        ++at;
      } else if (line[at] == m_quote) {
        m_quote = 0;
        m_open.pop_back();
      }
    }
    return at;
  }

  void read_tokens(std::string_view line, std::size_t at) {
    // Quotes and brackets open nothing within plain text, which in brackets may go on over lines.
    if (m_open.empty()) m_text = Text::none;
    for (std::size_t key = k_nowhere; at < line.size(); ++at) {
      if (blank_at(line, at)) continue;
      const char c = line[at];
      const bool in_flow = !m_open.empty(), at_start = m_text == Text::none;
      if (c == '#' && (at == 0 || blank_at(line, at - 1))) {
        if (m_text == Text::plain) m_text = Text::none;
        return;
      }
      key = std::min(key, at);
      if ((c == ':' || (at_start && (c == '-' || c == '?'))) &&
          (blank_at(line, at + 1) || (c == ':' && in_flow && at_start))) {
        if (!in_flow) m_parent = static_cast<int>(std::exchange(key, k_nowhere));
        count(c);
      } else if (in_flow ? is_among("[]{},", line, at) : at_start && (c == '[' || c == '{')) {
        look_at_bracket(line.substr(at), at_start);
        count(c);
      } else if (at_start) {
        at = start_value(line, at);
      } else if (c == ':') {
        look_for_typo(line.substr(at));
      }
    }
  }

  /// Gives the position of the last character that it has dealt with.
  std::size_t start_value(std::string_view line, std::size_t at) {
    const char c = line[at];
    if (c == '\'' || c == '"') {
      m_open.emplace_back(m_quote = c, m_here.line);
      return skip_quoted(line, at + 1) - 1;
    }
    // `! cmd` loses its `!`, which is an empty tag, and `>1` is an empty block of text.
    if (!m_found.misreading &&
        (c == '!' ? blank_at(line, at + 1) : c == '>' && is_among("0123456789", line, at + 1)))
      m_found.misreading = {m_here, fmt::format("a value that starts with {} needs quotes", c), k_quote_it};
    if (c == '&' || c == '!') return std::min(line.find_first_of(" \t\r[]{},", at), line.size()) - 1;
    if ((c == '|' || c == '>') && m_open.empty() &&
        blank_at(line, line.find_first_not_of("+-0123456789", at + 1))) {
      m_text = Text::block;
      m_block_line = c == '>' ? m_here.line : 0;
      return line.size();
    }
    if (c == '*' && is_among(" \r,}.", line, at + 1))
      hint("a value that starts with * needs quotes", "write it as '*'");
    look_for_typo(line.substr(at));
    m_text = Text::plain;
    return at;
  }

  void look_at_bracket(std::string_view rest, bool at_start) {
    if (rest[0] != '[' && rest[0] != '{') return;
    const auto end = rest.substr(0, 80).find_first_of("}:, ");
    if (!at_start) {
      hint(fmt::format("a value with {} in it needs quotes here", rest[0]), k_quote_it);
    } else if (rest[0] == '{' && end > 1 && is_among("}", rest, end)) {
      hint("a value that starts with a placeholder needs quotes", k_quote_it);
    }
  }

  void look_for_typo(std::string_view rest) {
    for (const auto& typo : k_typos) {
      if (rest[0] == typo.start[0] && rest.starts_with(typo.start))
        hint(typo.message, typo.remedy, typo.severity);
    }
  }

  void hint(std::string message, const char* remedy, Severity severity = Severity::error) {
    auto& hints = m_found.hints;
    if (hints.size() < k_max_faults && (hints.empty() || hints.back().location != m_here))
      hints.push_back({m_here, std::move(message), remedy, severity});
  }

  void count(char punctuation) {
    m_text = Text::none;
    if (punctuation == ']' || punctuation == '}') return m_open.pop_back();
    if (punctuation == '[' || punctuation == '{') m_open.emplace_back(punctuation, m_here.line);
    if (m_open.size() > k_max_depth) throw InputError({too_deep(m_here)});
    // In a flow map, a key is counted by the brace or comma before it.
    m_nodes += punctuation == ':' && m_open.empty() ? 2 : 1;
    if (m_nodes > k_max_nodes) throw InputError({too_many_nodes(m_here)});
  }

  Diagnostic never_closed(const Opener& opener) const {
    const auto [mark, line] = opener;
    return {{m_here.file, line},
            fmt::format("the {} here is never closed", mark),
            fmt::format("add the closing {}", mark == '['   ? "]"
                                              : mark == '{' ? "}"
                                                            : "quote")};
  }

  Location m_here;
  YamlSurvey m_found;
  std::size_t m_nodes = 0;
  std::vector<Opener> m_open;  ///< The brackets that are still open, and last any quote.
  char m_quote = 0;
  int m_parent =
      -1;  ///< The column of the last key or dash outside brackets: its value's lines stand further in.
  Text m_text = Text::none;
  int m_block_line = 0;  ///< Of the `>` that opened the last block.
};

}  // namespace

YamlSurvey survey_yaml(const std::string& file, std::string text) {
  // YAML's punctuation is ASCII, and these bytes are never part of UTF-8 text. Without them, every
  // encoding that the parser reads shows the same punctuation.
  std::erase_if(text, [](char c) { return c == '\0' || c == '\xfe' || c == '\xff'; });
  return Surveyor(file).run(text);
}

Diagnostic YamlSurvey::explain(const Location& location, const std::string& complaint) const {
  // The parser may notice a typo one line late. An earlier hint was valid YAML after all.
  for (const auto& hint : hints) {
    if (unclosed && unclosed->location.line < hint.location.line) break;
    if (hint.location.line == location.line || hint.location.line + 1 == location.line)
      return {hint.location, hint.message, hint.remedy};
  }
  if (unclosed && unclosed->location.line <= location.line) return *unclosed;
  const auto says = [&](std::string_view words) { return complaint.find(words) != std::string::npos; };
  std::string remedy =
      "check this line's indentation, and quote any value that holds ': ' or starts with { or [";
  if (says("flow")) remedy = "look for a missing comma or quote";
  if (says("anchor")) remedy = "define the anchor above its first use, or quote a value that starts with *";
  if (says("escape")) remedy = "put a value with backslashes in single quotes";
  return {location, "not valid YAML: " + complaint, remedy};
}

Diagnostic too_deep(Location location) {
  return {std::move(location), fmt::format("lists and maps are nested more than {} deep", k_max_depth),
          "look for brackets that are never closed"};
}

Diagnostic too_many_nodes(Location location) {
  return {std::move(location),
          fmt::format("the file, with its aliases expanded, holds more than {} values or {} MB of text",
                      k_max_nodes, k_max_file_bytes >> 20),
          "use fewer aliases of aliases, or a `matrix` block in place of many rows"};
}

}  // namespace cumatrix::config
