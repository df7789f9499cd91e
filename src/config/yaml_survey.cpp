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

std::size_t closing_quote(std::string_view text, std::size_t open) {
  const char quote = text[open];
  for (std::size_t at = open + 1; at < text.size(); ++at) {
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
  if (line.starts_with("```")) suspect("this is a Markdown fence", "remove it");
  survey_tokens(line.substr(first), indent);
}

void YamlSurvey::survey_tokens(std::string_view content, std::size_t indent) {
  bool at_start = true;  // of a key or value: only there do quotes and brackets open anything
  for (std::size_t at = 0; at < content.size(); ++at) {
    const char c = content[at];
    if (c == ' ' || c == '\t' || c == '\r') continue;
    const bool in_flow = !m_brackets.empty();
    if (c == '#' && (at == 0 || blank_at(content, at - 1))) return;
    if (c == ':' && content.substr(at + 1).starts_with("\xc2\xa0")) {
      throw InputError({m_file, m_line}, "a no-break space follows a colon here", "type a plain space");
    }
    if (at_start && (c == '\'' || c == '"')) {
      at = closing_quote(content, at);
      if (at == k_nowhere)
        return suspect(fmt::format("the {} here is never closed", c), "add the closing quote");
    } else if (at_start && (c == '&' || c == '!')) {
      while (!blank_at(content, at + 1) && content[at + 1] != '[' && content[at + 1] != '{') ++at;
    } else if (at_start && (c == '|' || c == '>')) {
      if (!in_flow && opens_block(content.substr(at))) {
        m_block_indent = indent;
        return;
      }
      suspect(fmt::format("a value that starts with {} needs quotes", c), "write it as in '>=13'");
      at_start = false;
    } else if (((at_start || in_flow) && (c == '[' || c == '{')) ||
               (in_flow && (c == ']' || c == '}' || c == ',')) ||
               ((c == ':' || (at_start && c == '-')) &&
                (blank_at(content, at + 1) || (in_flow && at_start)))) {
      if (!at_start && (c == '[' || c == '{')) {
        suspect(fmt::format("a value with {} in it needs quotes here", c), "put the whole value in quotes");
      }
      note_indicator(c);
      at_start = true;
    } else {
      if (at_start && c == '*' &&
          (blank_at(content, at + 1) || content[at + 1] == ',' || content[at + 1] == '}')) {
        suspect("a value that starts with * needs quotes", "write it as '*'");
      }
      at_start = false;
    }
  }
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
