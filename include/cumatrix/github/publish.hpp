#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"

// What a step hands to GitHub Actions, within GitHub's limits.
namespace cumatrix::github {

constexpr std::size_t k_max_jobs = 256;
/// A job's outputs may take 1 MB, counted as UTF-16.
constexpr std::size_t k_max_output_characters = 500'000;
constexpr std::size_t k_max_summary_bytes = 1 << 20;
/// For each severity, in one step.
constexpr std::size_t k_max_annotations = 10;
constexpr std::size_t k_max_annotation_bytes = 4096;

using Variables = std::vector<std::pair<std::string, std::string>>;

struct Annotation {
  Severity severity = Severity::error;
  Location location;
  std::string title;
  std::string message;
};

/// `::error` and `::warning` commands, a line each. Where there are more than GitHub shows, the last
/// of that severity counts the rest.
std::string format_annotations(const std::vector<Annotation>& annotations);

/// The lines of GITHUB_OUTPUT. Throws InputError for a name that cannot be one, or past the size limit.
std::string format_outputs(const Variables& outputs);

/// The lines of GITHUB_ENV. Throws InputError for a name that GitHub refuses or ignores.
std::string format_environment(const Variables& variables);

/// The Markdown, cut at a line's end with a note if it is over `room` bytes: GitHub drops a larger one whole.
std::string fit_summary(std::string_view markdown, std::size_t room = k_max_summary_bytes);

struct Publication {
  Variables outputs;
  Variables environment;
  std::vector<Annotation> annotations;
  std::string summary;  ///< Markdown.
};

/// Appends each part to the file that its GITHUB_* variable names, if that is set, and in a job writes the
/// annotations to stderr. Nothing is written if a part is refused.
void publish(const Publication& publication);

/// Whether publish() has a place for a summary, which may be costly to make.
bool takes_summary();

/// In a job, annotates the lines at fault.
void annotate(const std::vector<Diagnostic>& diagnostics);

}  // namespace cumatrix::github
