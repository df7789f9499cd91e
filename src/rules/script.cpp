#include "rules/script.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"

namespace cumatrix::rules {
namespace {

enum class Quoting { none, single, twofold, read_again };

/// Whether the next word is itself a script, as after `bash -ec` or `eval`.
bool takes_a_script(std::string_view before) {
  const auto words = split(replace_all(trim(before), "\n", " "), ' ');
  return !words.empty() && (words.back() == "eval" || (words.size() > 1 && glob_match("-*c", words.back()) &&
                                                       words[words.size() - 2].ends_with("sh")));
}

/// The quotes that are open at the end of the script. A command substitution starts afresh.
Quoting quoting_at_end(std::string_view script) {
  // A quote in a here-document opens nothing, so from there on no quote can be relied on.
  if (replace_all(script, "<<<", "").find("<<") != std::string::npos) return Quoting::none;
  std::string open;        // Of ' " ( and `, the innermost last.
  std::size_t opened = 0;  // Where the outermost is.
  for (std::size_t at = 0; at < script.size(); ++at) {
    const char c = script[at], inside = open.empty() ? '(' : open.back();
    const char before = at == 0 ? '\n' : script[at - 1];
    if (!open.empty() && c == (inside == '(' ? ')' : inside)) {
      open.pop_back();
    } else if (inside == '\'') {
      continue;
    } else if (c == '\\') {
      ++at;
    } else if (c == '`' || (c == '(' && before == '$') ||
               (inside != '"' && (c == '\'' || c == '"' || c == '('))) {
      if (open.empty()) opened = at;
      open += c;
    } else if (inside != '"' && c == '#' && (before == ' ' || before == '\n')) {
      at = std::min(script.find('\n', at), script.size());
    }
  }
  if (!open.empty() && takes_a_script(script.substr(0, opened))) return Quoting::read_again;
  return open.ends_with('\'') ? Quoting::single : open.ends_with('"') ? Quoting::twofold : Quoting::none;
}

void check_value(const Template::Piece& piece, const std::string& value, std::string_view before,
                 const Location& origin) {
  constexpr std::string_view k_special = " \t\r\n|&;<>()$`\\\"'*?[]{}#~";
  if (value.find_first_of(k_special) == std::string::npos) return;
  const auto quoting = quoting_at_end(before);
  const auto special = quoting == Quoting::single ? "'" : quoting == Quoting::twofold ? "\"$`\\" : k_special;
  if (piece.part == "quoted" ? quoting == Quoting::none : value.find_first_of(special) == std::string::npos)
    return;
  throw InputError(
      origin, fmt::format("bash would not pass on the value of {}, '{}', as it is", piece.name, value),
      fmt::format(
          "write {{{0}:quoted}}, outside any quotes, for that text as one word; or {{{0}:shell}} if bash "
          "is meant to read it",
          piece.name));
}

void append_script(std::string& script, Facts& facts, const Rules& rules, const Template& text) {
  for (const auto& piece : text.pieces) {
    script += piece.text;
    if (piece.name.empty()) continue;
    const auto filled = facts.fill({{{.name = piece.name, .part = piece.part}}, text.location});
    const auto var = std::ranges::find(rules.vars, piece.name, &NamedChoice::name);
    if (var != rules.vars.end() && piece.part.empty()) {
      if (const auto* chosen = facts.choose(var->choice)) append_script(script, facts, rules, chosen->value);
      continue;
    }
    if ((piece.part.empty() || piece.part == "quoted") && !piece.name.starts_with(Rules::k_resolved))
      check_value(piece, facts.get(piece.name), script, text.location);
    script += filled;
  }
}

}  // namespace

std::string fill_script(Facts& facts, const Rules& rules, const Template& script) {
  facts.fill(script);  // For its limit on the length, and to find cycles among the vars.
  std::string filled;
  append_script(filled, facts, rules, script);
  return filled;
}

}  // namespace cumatrix::rules
