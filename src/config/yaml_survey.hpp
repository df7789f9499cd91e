#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix::config {

/// A quick pass over a file before yaml-cpp sees it. That parser queues a whole flow collection
/// before it reports any of it, so limits must be checked first; and its messages name its own
/// state, seldom the typing slip behind it.
class YamlSurvey {
public:
  /// Throws InputError for a tab used as indentation, or a passed limit.
  YamlSurvey(std::string file, std::string_view bytes);

  /// The first value that is valid YAML, but hardly means what was typed.
  const std::optional<Diagnostic>& misreading() const { return m_misreading; }
  /// The likeliest cause of the parser's complaint about `line`.
  Diagnostic explain(int line, const std::string& complaint) const;

private:
  struct Quote {
    char mark;
    int line;
    std::size_t indent;
  };

  void survey_line(std::string_view line);
  void survey_tokens(std::string_view content, std::size_t indent);
  void survey_quoted_line(std::string_view line, std::size_t indent);
  void look_for_slips(std::string_view rest, bool at_start);
  void look_for_misreading(std::string_view value);
  Diagnostic open_quote() const;
  void note_indicator(char c);
  void suspect(std::string message, std::string remedy);

  std::string m_file;
  int m_line = 0;
  std::size_t m_nodes = 0;
  std::vector<std::pair<char, int>> m_brackets;    ///< Those still open, with their lines.
  std::size_t m_block_indent = std::string::npos;  ///< Of the line that opened a `|` or `>` block.
  std::size_t m_plain_indent = std::string::npos;  ///< Of the key whose unquoted value may go on.
  std::optional<Quote> m_quote;                    ///< One that an earlier line left open.
  std::optional<Diagnostic> m_misreading;
  std::vector<Diagnostic> m_suspects;  ///< Slips that count only if the parser complains too.
};

Diagnostic too_deep(Location location);
Diagnostic too_many_nodes(Location location);

}  // namespace cumatrix::config
