#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "report/forms/document.hpp"

namespace cumatrix::report {
namespace {

std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&~$#@").find(c) != std::string_view::npos) result += '\\';
    result += c == '\n' ? ' ' : c;
  }
  return result;
}

std::string_view markdown_mark(Tone tone) {
  switch (tone) {
    case Tone::good: return "✅ ";
    case Tone::warning: return "⚠️ ";
    case Tone::bad: return "❌ ";
    default: return "";
  }
}

std::string markdown_row(const std::vector<std::string>& values, Tone tone = Tone::plain,
                         const std::vector<std::string>& tests = {}) {
  std::vector<std::string> texts;
  for (const auto& value : values) texts.push_back(markdown_text(value));
  for (const auto& test : tests) texts.back() += "<br><sub>" + markdown_text(test) + "</sub>";
  return fmt::format("| {}{} |\n", markdown_mark(tone), join(texts, " | "));
}

std::string markdown_table(const Table& table) {
  auto text = fmt::format("### {}\n\n", markdown_text(table.title));
  if (!table.caption.empty()) text += markdown_text(table.caption) + "\n\n";
  text += markdown_row(table.header) + markdown_row(std::vector<std::string>(table.header.size(), "---"));
  for (const auto& line : table.lines)
    text += markdown_row(line.values, line.tone, line.named_tests(table.most_tests));
  return text;
}

std::string markdown_note(const Note& note) {
  auto text = fmt::format("{}**{}:** {}", markdown_mark(note.tone), note.label, markdown_text(note.title));
  if (!note.location.file.empty()) text += fmt::format(" ({})", markdown_text(note.location.to_string()));
  text += '\n';
  if (!note.body.empty()) text += '\n';
  // An indented block, unlike a fenced one, cannot be ended by its own text.
  for (const auto& line : split(printable(join(note.body, "\n")), '\n')) text += "    " + line + '\n';
  return text;
}

}  // namespace

std::string to_markdown(const Document& document) {
  std::vector<std::string> blocks = {
      fmt::format("## {}{}\n", markdown_mark(document.tone), markdown_text(document.headline))};
  for (const auto& remark : document.remarks) blocks.push_back(markdown_text(remark) + '\n');
  for (const auto& note : document.notes) blocks.push_back(markdown_note(note));
  for (const auto& table : document.cells) blocks.push_back(markdown_table(table));
  for (const auto& table : document.appendix) blocks.push_back(markdown_table(table));
  return join(blocks, "\n");
}

}  // namespace cumatrix::report
