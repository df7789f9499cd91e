#include "report/forms/deliver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"

namespace cumatrix::report {
namespace {

/// Where the format has an escape, its reader gets the same values as before.
std::string safe_for_stdout(const std::string& text, Format format) {
  if (!github::in_actions()) return text;
  if (format == Format::json || format == Format::github || format == Format::html ||
      format == Format::pylock) {
    return replace_all(text, "##[", "##\\u005B");
  }
  if (format == Format::junit) return replace_all(replace_all(text, "##[", "##&#91;"), "::", ":&#58;");
  auto safe = github::defuse(text);
  if (safe != text && format == Format::env) {
    write_to(Stream::error,
             "warning: a value could be read as a workflow command, so on stdout it has a blank added\n"
             "  fix: use --out FILE; GITHUB_ENV has it unchanged\n");
  }
  return safe;
}

Format format_of_file(const std::string& file, const Formats& formats) {
  std::vector<std::string> known;
  for (const auto& [extension, format] : {std::pair{".json", Format::json},
                                          {".html", Format::html},
                                          {".md", Format::markdown},
                                          {".xml", Format::junit},
                                          {".txt", Format::table}}) {
    if (std::find(formats.begin(), formats.end(), format) == formats.end()) continue;
    if (to_lower(file).ends_with(extension)) return format;
    known.emplace_back(extension);
  }
  throw InputError({"--save"}, fmt::format("'{}' does not end in {}", file, list_in_words(known, "or")),
                   "rename it, or use --format and --out");
}

}  // namespace

std::string_view to_string(Format format) {
  constexpr std::array k_names{"table", "json", "github", "markdown",    "html",
                               "junit", "env",  "pylock", "requirements"};
  return k_names.at(static_cast<std::size_t>(format));
}

void check_saves(const Output& output, const Formats& formats) {
  for (const auto& file : output.saves) format_of_file(file, formats);
}

void save_files(const Output& output, const Formats& formats, const Writer& write) {
  for (const auto& file : output.saves) write_file(file, write(format_of_file(file, formats), false));
}

void explain_on_stderr(const Output& output, Document document) {
  if (output.format == Format::table && output.file.empty()) return;
  document.cells.clear();
  document.appendix.clear();
  write_to(Stream::error,
           github::for_log(to_terminal(document, !github::in_actions() && wants_colour(Stream::error))));
}

void deliver(const Output& output, const Writer& write) {
  deliver(output, write(output.format, output.file.empty() && wants_colour(Stream::out)));
}

void deliver(const Output& output, const std::string& text) {
  if (output.file.empty()) return write_to(Stream::out, safe_for_stdout(text, output.format));
  write_file(output.file, text);
}

}  // namespace cumatrix::report
