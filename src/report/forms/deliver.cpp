#include "report/forms/deliver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"

namespace cumatrix::report {
namespace {

/// Where the format has an escape, its reader gets the same values as before.
std::string safe_for_stdout(const std::string& text, std::string_view format) {
  if (!github::in_actions()) return text;
  if (format == "json" || format == "github" || format == "html" || format == "pylock") {
    return replace_all(text, "##[", "##\\u005B");
  }
  if (format == "junit") return replace_all(replace_all(text, "##[", "##&#91;"), "::", ":&#58;");
  auto safe = github::defuse(text);
  if (safe != text && format == "env") {
    write_to(Stream::error,
             "warning: a value could be read as a workflow command, so on stdout it has a blank added\n"
             "  fix: use --out FILE; GITHUB_ENV has it unchanged\n");
  }
  return safe;
}

}  // namespace

std::string format_of_file(const std::string& file, const std::vector<std::string>& formats) {
  std::vector<std::string> known;
  for (const auto& [extension, format] : {std::pair{".json", "json"},
                                          {".html", "html"},
                                          {".md", "markdown"},
                                          {".xml", "junit"},
                                          {".txt", "table"}}) {
    if (std::find(formats.begin(), formats.end(), format) == formats.end()) continue;
    if (to_lower(file).ends_with(extension)) return format;
    known.emplace_back(extension);
  }
  throw InputError({"--save"}, fmt::format("'{}' does not end in {}", file, list_in_words(known, "or")),
                   "rename it, or use --format and --out");
}

void save_files(const Output& output, const std::vector<std::string>& formats, const Writer& write) {
  for (const auto& file : output.saves) write_file(file, write(format_of_file(file, formats), false));
}

void explain_on_stderr(const Output& output, Document document) {
  if (output.format == "table" && output.file.empty()) return;
  document.cells.clear();
  document.appendix.clear();
  write_to(Stream::error,
           github::for_log(to_terminal(document, !github::in_actions() && wants_colour(Stream::error))));
}

void deliver(const Output& output, const Writer& write) {
  if (output.file.empty()) {
    write_to(Stream::out, safe_for_stdout(write(output.format, wants_colour(Stream::out)), output.format));
  } else {
    write_file(output.file, write(output.format, false));
  }
}

}  // namespace cumatrix::report
