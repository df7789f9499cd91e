#include "config/yaml_survey.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"

namespace cumatrix::config {
namespace {

constexpr auto k_nowhere = std::string_view::npos;

bool blank_at(std::string_view text, std::size_t at) {
  return at >= text.size() || text[at] == ' ' || text[at] == '\t' || text[at] == '\r';
}

std::size_t closing_quote(std::string_view text, char quote, std::size_t from) {
  for (std::size_t at = from; at < text.size(); ++at) {
    const bool escape = quote == '"' ? text[at] == '\\' : text.substr(at, 2) == "''";
    if (escape) {
      ++at;
    } else if (text[at] == quote) {
      return at;
    }
  }
  return k_nowhere;
}

bool opens_block(std::string_view rest) {
  const auto after = rest.find_first_not_of("+-0123456789", 1);
  if (!blank_at(rest, after)) return false;
  const auto tail = trim(rest.substr(std::min(after, rest.size())));
  return tail.empty() || tail.front() == '#';
}

/// Such as `{os}`, which YAML takes for a map.
bool starts_with_placeholder(std::string_view rest) {
  const auto end = rest.substr(0, 80).find_first_of("}:, ");
  return rest.starts_with('{') && end != k_nowhere && end > 1 && rest[end] == '}';
}

bool starts_with_curly_quote(std::string_view rest) {
  return rest.starts_with("\xe2\x80\x98") || rest.starts_with("\xe2\x80\x9c");
}

}  // namespace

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

YamlSurvey::YamlSurvey(std::string file, std::string_view bytes) : m_file(std::move(file)) {
  // YAML's punctuation is ASCII, and these bytes are never part of UTF-8 text. Without them, every
  // encoding that the parser reads shows the same punctuation.
  std::string text(bytes);
  std::erase_if(text, [](char c) { return c == '\0' || c == '\xfe' || c == '\xff'; });
  // The parser would take such a file for one line, and a leading comment for all of it.
  if (text.find('\n') == k_nowhere && text.find('\r') != k_nowhere) {
    throw InputError({m_file, 1}, "the lines of this file end in CR alone",
                     "save it with LF or CRLF line ends");
  }
  for (std::string_view rest = text; !rest.empty();) {
    const auto end = std::min(rest.find('\n'), rest.size());
    ++m_line;
    survey_line(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
}

void YamlSurvey::survey_line(std::string_view line) {
  const auto first = line.find_first_not_of(" \t\r");
  if (first == k_nowhere) return;
  const auto indent = line.find_first_not_of(' ');
  if (m_block_indent != k_nowhere && indent > m_block_indent) return;
  m_block_indent = k_nowhere;
  if (m_quote) return survey_quoted_line(line, indent);
  if (line[first] == '#') return;
  if (line[indent] == '\t' && m_brackets.empty()) {
    throw InputError({m_file, m_line}, "this line is indented with a tab", "indent with spaces");
  }
  if (line.starts_with("<<<<<<< ")) {
    throw InputError({m_file, m_line}, "a merge conflict starts here", "resolve it");
  }
  if (line.substr(first).starts_with("\xc2\xa0")) {
    throw InputError({m_file, m_line}, "this line is indented with a no-break space", "indent with spaces");
  }
  if (m_plain_indent != k_nowhere && indent > m_plain_indent) return;
  m_plain_indent = k_nowhere;
  if (line.starts_with("```")) suspect("this is a Markdown fence", "remove it");
  survey_tokens(line.substr(first), indent);
}

void YamlSurvey::survey_quoted_line(std::string_view line, std::size_t indent) {
  // The parser would take the next rows or keys for part of the text.
  if (indent <= m_quote->indent) throw InputError({open_quote()});
  const auto end = closing_quote(line, m_quote->mark, 0);
  if (end == k_nowhere) return;
  const auto opened_at = m_quote->indent;
  m_quote.reset();
  survey_tokens(line.substr(end + 1), opened_at);
}

Diagnostic YamlSurvey::open_quote() const {
  return {{m_file, m_quote->line},
          fmt::format("the {} here is never closed", m_quote->mark),
          "add the closing quote"};
}

void YamlSurvey::survey_tokens(std::string_view content, std::size_t indent) {
  bool at_start = true;  // of a key or value: only there do quotes and brackets open anything
  bool after_key = false;
  for (std::size_t at = 0; at < content.size(); ++at) {
    const char c = content[at];
    if (c == ' ' || c == '\t' || c == '\r') continue;
    if (c == '#' && (at == 0 || blank_at(content, at - 1))) return;
    const bool in_flow = !m_brackets.empty();
    const bool opens = c == '[' || c == '{';
    if (opens || c == ':' || c == '\xe2' || (at_start && (c == '*' || c == '>' || c == ',' || c == '-'))) {
      look_for_slips(content.substr(at), at_start);
    }
    if (at_start && (c == '!' || c == '>')) look_for_misreading(content.substr(at));
    if (at_start && (c == '\'' || c == '"')) {
      at = closing_quote(content, c, at + 1);
      if (at != k_nowhere) continue;
      m_quote = {c, m_line, indent};
      return;
    }
    if (at_start && !in_flow && (c == '|' || c == '>') && opens_block(content.substr(at))) {
      m_block_indent = indent;
      return;
    }
    if (at_start && (c == '&' || c == '!')) {
      while (!blank_at(content, at + 1) && content[at + 1] != '[' && content[at + 1] != '{') ++at;
      continue;
    }
    const bool is_flow_indicator =
        (opens && (at_start || in_flow)) || (in_flow && (c == ']' || c == '}' || c == ','));
    const bool separates =
        (c == ':' || (c == '-' && at_start)) && (blank_at(content, at + 1) || (in_flow && at_start));
    if (at_start && after_key && !in_flow && !opens && !separates)
      m_plain_indent = indent + content.find_first_not_of("- ");
    if (separates && c == ':' && !in_flow) after_key = true;
    at_start = is_flow_indicator || separates;
    if (at_start) note_indicator(c);
  }
}

void YamlSurvey::look_for_slips(std::string_view rest, bool at_start) {
  const char c = rest.front();
  if (c == ':' && rest.starts_with(":\xc2\xa0")) {
    throw InputError({m_file, m_line}, "a no-break space follows a colon here", "type a plain space");
  }
  if (!at_start) {
    if ((c == '[' || c == '{') && !m_brackets.empty()) {
      suspect(fmt::format("a value with {} in it needs quotes here", c), "put the whole value in quotes");
    }
  } else if (starts_with_curly_quote(rest)) {
    throw InputError({m_file, m_line}, "a value here starts with a curly quote", "type a straight one");
  } else if (starts_with_placeholder(rest)) {
    suspect("a value that starts with a placeholder needs quotes", "put the whole value in quotes");
  } else if (c == '>' && !opens_block(rest)) {
    suspect("a value that starts with > needs quotes", "write it as in '>=13'");
  } else if (c == '*' && (blank_at(rest, 1) || rest[1] == ',' || rest[1] == '}' || rest[1] == '.')) {
    suspect("a value that starts with * needs quotes", "write it as '*'");
  } else if (c == ',' && m_brackets.empty()) {
    suspect("this comma is outside any brackets", "remove it");
  } else if (rest.starts_with("-{")) {
    suspect("this - has no space after it", "add one");
  }
}

/// `! cmd` loses its `!`, which is an empty tag, and `>1` is an empty block of text.
void YamlSurvey::look_for_misreading(std::string_view value) {
  const bool misread =
      value[0] == '!' ? blank_at(value, 1) : value.size() > 1 && value[1] >= '0' && value[1] <= '9';
  if (!misread || m_misreading) return;
  m_misreading = {{m_file, m_line},
                  fmt::format("a value that starts with {} needs quotes", value[0]),
                  "put the whole value in quotes"};
}

void YamlSurvey::note_indicator(char c) {
  if (c == ']' || c == '}') return m_brackets.pop_back();
  if (c == '[' || c == '{') m_brackets.emplace_back(c, m_line);
  if (m_brackets.size() > k_max_depth) throw InputError({too_deep({m_file, m_line})});
  // In a flow map, a key is counted by the brace or comma before it.
  m_nodes += c == ':' && m_brackets.empty() ? 2 : 1;
  if (m_nodes > k_max_nodes) throw InputError({too_many_nodes({m_file, m_line})});
}

void YamlSurvey::suspect(std::string message, std::string remedy) {
  if (m_suspects.size() < k_max_faults) {
    m_suspects.push_back({{m_file, m_line}, std::move(message), std::move(remedy)});
  }
}

Diagnostic YamlSurvey::explain(int line, const std::string& complaint) const {
  if (!m_suspects.empty() && m_suspects.front().location.line <= line) return m_suspects.front();
  if (m_quote && m_quote->line <= line) return open_quote();
  if (!m_brackets.empty() && m_brackets.front().second <= line) {
    const auto [bracket, opened] = m_brackets.front();
    return {{m_file, opened},
            fmt::format("the {} here is never closed", bracket),
            fmt::format("add the closing {}", bracket == '[' ? ']' : '}')};
  }
  const auto says = [&](std::string_view words) { return complaint.find(words) != std::string::npos; };
  std::string remedy =
      "check this line's indentation, and quote any value that holds ': ' or starts with { or [";
  if (says("flow")) remedy = "look for a missing comma or quote";
  if (says("anchor")) remedy = "define the anchor above its first use, or quote a value that starts with *";
  if (says("escape")) remedy = "put a value with backslashes in single quotes";
  return {{m_file, std::min(line, m_line)}, "not valid YAML: " + complaint, remedy};
}

}  // namespace cumatrix::config
