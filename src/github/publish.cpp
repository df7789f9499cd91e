#include "cumatrix/github/publish.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <system_error>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "github/escape.hpp"

namespace cumatrix::github {
namespace {

bool continues_a_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

std::string cut_to(std::string text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  std::size_t end = bytes - 3;
  while (end > 0 && continues_a_character(text[end])) --end;
  return text.substr(0, end) + "...";
}

std::string format_annotation(const Annotation& annotation) {
  std::vector<std::string> properties;
  const auto& [file, line] = annotation.location;
  if (!file.empty() && !file.starts_with("--")) {
    properties.push_back("file=" + escape_property(file));
    if (line > 0) properties.push_back(fmt::format("line={}", line));
  }
  if (!annotation.title.empty()) properties.push_back("title=" + escape_property(annotation.title));
  return fmt::format("::{}{}{}::{}\n", annotation.severity == Severity::error ? "error" : "warning",
                     properties.empty() ? "" : " ", join(properties, ","),
                     escape_message(cut_to(defuse(annotation.message), k_max_annotation_bytes)));
}

std::string format_variable(const std::string& name, const std::string& value) {
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '=' && c != '<'; };
  if (name.empty() || !std::all_of(name.begin(), name.end(), plain)) {
    throw InputError({}, fmt::format("'{}' cannot be the name of a variable in GitHub Actions", name),
                     "use letters, digits and _");
  }
  if (value.find_first_of("\r\n") == std::string::npos) return fmt::format("{}={}\n", name, value);
  std::string delimiter = "CUMATRIX_END";
  for (int n = 1; value.find(delimiter) != std::string::npos; ++n) {
    delimiter = fmt::format("CUMATRIX_END_{}", n);
  }
  return fmt::format("{}<<{}\n{}\n{}\n", name, delimiter, value, delimiter);
}

/// GitHub refuses NODE_OPTIONS, and silently keeps its own value of a variable that it sets.
bool is_reserved(const std::string& name) {
  for (const auto* own : {"ARCH", "DEBUG", "ENVIRONMENT", "NAME", "OS", "TEMP", "TOOL_CACHE", "WORKSPACE"}) {
    if (name == std::string("RUNNER_") + own) return true;
  }
  return name == "NODE_OPTIONS" || name.starts_with("GITHUB_");
}

std::size_t utf16_length(std::string_view text) {
  std::size_t length = 0;
  for (const char byte : text) {
    if (!continues_a_character(byte)) length += static_cast<unsigned char>(byte) >= 0xF0U ? 2 : 1;
  }
  return length;
}

/// GitHub matches an annotation to a file by its path from the repository's root.
std::string from_workspace(const std::string& file) {
  const auto workspace = environment_variable("GITHUB_WORKSPACE");
  if (!workspace || file.empty() || file.starts_with("--")) return file;
  std::error_code error;
  const auto relative = std::filesystem::relative(file, *workspace, error).generic_string();
  return relative.empty() || relative.starts_with("..") ? file : relative;
}

std::size_t room_in_summary(const Path& path) {
  std::error_code error;
  const auto used = std::filesystem::file_size(path, error);
  return k_max_summary_bytes - (error ? 0 : std::min<std::size_t>(used, k_max_summary_bytes));
}

}  // namespace

std::string format_annotations(const std::vector<Annotation>& annotations) {
  std::string text;
  for (const auto severity : {Severity::error, Severity::warning}) {
    std::vector<Annotation> shown;
    std::copy_if(annotations.begin(), annotations.end(), std::back_inserter(shown),
                 [&](const Annotation& annotation) { return annotation.severity == severity; });
    if (shown.size() > k_max_annotations) {
      const auto rest = shown.size() - k_max_annotations + 1;
      shown.resize(k_max_annotations - 1);
      shown.push_back({.severity = severity, .message = fmt::format("{} more are in the step's log", rest)});
    }
    for (const auto& annotation : shown) text += format_annotation(annotation);
  }
  return text;
}

std::string format_outputs(const Variables& outputs) {
  std::string text;
  for (const auto& [name, value] : outputs) text += format_variable(name, value);
  if (const auto length = utf16_length(text); length > k_max_output_characters) {
    throw InputError(
        {},
        fmt::format("the outputs take {} characters, and GitHub allows a job about {}", length,
                    k_max_output_characters),
        "split the matrix over several jobs with --platform or --where, or export less in `env`");
  }
  return text;
}

std::string format_environment(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    if (is_reserved(to_upper(name))) {
      throw InputError({}, fmt::format("GitHub Actions reserves the name of the variable {}", name),
                       "rename it, or set it in the workflow's own `env`");
    }
    text += format_variable(name, value);
  }
  return text;
}

std::string fit_summary(std::string_view markdown, std::size_t room) {
  if (markdown.size() <= room) return std::string(markdown);
  constexpr std::string_view k_note =
      "\nThe rest is over GitHub's limit for a summary: see the step's log.\n";
  if (room < k_note.size()) return {};
  const auto kept = markdown.substr(0, room - k_note.size());
  return std::string(kept.substr(0, kept.rfind('\n') + 1)).append(k_note);
}

void publish(const Publication& publication) {
  std::vector<std::pair<Path, std::string>> files;
  if (const auto path = environment_variable("GITHUB_OUTPUT")) {
    files.emplace_back(*path, format_outputs(publication.outputs));
  }
  if (const auto path = environment_variable("GITHUB_ENV")) {
    files.emplace_back(*path, format_environment(publication.environment));
  }
  if (const auto path = environment_variable("GITHUB_STEP_SUMMARY")) {
    files.emplace_back(*path, fit_summary(publication.summary, room_in_summary(*path)));
  }
  for (const auto& [path, text] : files) {
    if (!text.empty()) append_to_file(path, text);
  }
  if (!in_actions()) return;
  auto annotations = publication.annotations;
  for (auto& annotation : annotations) annotation.location.file = from_workspace(annotation.location.file);
  write_to(Stream::error, format_annotations(annotations));
}

bool takes_summary() {
  return environment_variable("GITHUB_STEP_SUMMARY").has_value();
}

void annotate(const std::vector<Diagnostic>& diagnostics) {
  Publication publication;
  for (const auto& diagnostic : diagnostics) {
    publication.annotations.push_back(
        {.severity = diagnostic.severity,
         .location = diagnostic.location,
         .message = diagnostic.message + (diagnostic.remedy.empty() ? "" : "\nfix: " + diagnostic.remedy)});
  }
  publish(publication);
}

}  // namespace cumatrix::github
