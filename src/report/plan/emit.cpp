#include "cumatrix/report/plan_output.hpp"

#include <fmt/format.h>

#include <optional>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "report/cell_text.hpp"
#include "report/forms/deliver.hpp"
#include "report/forms/page.hpp"
#include "report/plan/formats.hpp"

namespace cumatrix::report {
namespace {

bool is_lock_file(std::string_view format) {
  return format == "pylock" || format == "requirements";
}

const Cell& only_cell(const Plan& plan, std::string_view format) {
  if (plan.cells.size() != 1) {
    throw InputError({"--format"},
                     fmt::format("{} is for one cell, and {} are selected", format, plan.cells.size()),
                     "name one with --cell ID");
  }
  if (is_lock_file(format) && !plan.cells.front().verdict) {
    throw InputError({"--format"}, fmt::format("{} needs a resolution, and `list` makes none", format),
                     "use `cumatrix plan`");
  }
  return plan.cells.front();
}

std::optional<Diagnostic> why_not_locked(const Plan& plan, std::string_view format) {
  if (!is_lock_file(format) || only_cell(plan, format).is(Status::ready)) return std::nullopt;
  const auto& cell = plan.cells.front();
  return Diagnostic{cell.entry.origin,
                    fmt::format("{} is {}, so it cannot be locked", cell.id, status_of(cell))};
}

std::optional<Diagnostic> why_no_job(const Plan& plan, std::string_view format) {
  if (format != "github" || !jobs_of(plan).empty() || nothing_affected(plan)) return std::nullopt;
  std::vector<std::string> statuses;
  for (const auto& cell : plan.cells) statuses.push_back(status_of(cell));
  return Diagnostic{.message = fmt::format("{} gives no job ({}), and GitHub refuses an empty matrix",
                                           plan.selection.empty() ? "the matrix" : plan.selection,
                                           statuses.empty() ? "no cells" : tally(statuses)),
                    .remedy = "start the jobs only if the output `jobs` is not 0",
                    .severity = Severity::warning};
}

std::string plan_page(const Plan& plan) {
  auto cells = Json::array();
  for (const auto& cell : plan.cells) cells.push_back(page_cell(cell, status_of(cell)));
  return to_page(plan.command, findings_of(plan), std::move(cells));
}

github::Publication publication_of(const Plan& plan, const Document& document, std::string_view format) {
  github::Publication publication{.annotations = to_annotations(document)};
  if (plan.command != "gate" && plan.cells.size() == 1) publication.environment = plan.cells.front().env;
  if (format == "env") return publication;
  if (environment_variable("GITHUB_STEP_SUMMARY")) publication.summary = to_markdown(document_of(plan));
  if (plan.command == "gate") {
    const auto code = exit_code_of(plan, {.final = true});
    publication.outputs = {{"verdict", code == ExitCode::ok   ? "go"
                                       : code == ExitCode::no ? "no-go"
                                                              : "unknown"},
                           {"upload-order", json_text(plan.upload_order)}};
  }
  if (plan.command != "gate" || format == "github") {
    for (auto& output : outputs_of(plan, false)) publication.outputs.push_back(std::move(output));
  }
  return publication;
}

}  // namespace

const std::vector<std::string>& plan_formats() {
  static const std::vector<std::string> k_formats = {"table", "json", "github", "markdown",
                                                     "html",  "env",  "pylock", "requirements"};
  return k_formats;
}

std::string write_plan(const Plan& plan, std::string_view format, bool colour) {
  if (const auto lack = why_not_locked(plan, format)) throw InputError({*lack});
  if (format == "table") return to_terminal(document_of(plan), colour);
  if (format == "json") return plan_to_json(plan);
  if (format == "markdown") return to_markdown(document_of(plan));
  if (format == "html") return plan_page(plan);
  if (format == "env") return github::format_environment(only_cell(plan, format).env);
  if (format == "pylock") return to_pylock(only_cell(plan, format));
  if (format == "requirements") return to_requirements(only_cell(plan, format));
  if (format != "github") {
    throw InputError({"--format"},
                     fmt::format("'{}' is not one of {}", format, list_in_words(plan_formats(), "or")));
  }
  return *find_value(outputs_of(plan, true), "matrix") + '\n';
}

void check_plan_output(const Output& output) {
  for (const auto& file : output.saves) format_of_file(file, plan_formats());
}

ExitCode emit_plan(const Plan& plan, const Output& output) {
  const Writer write = [&](std::string_view format, bool colour) { return write_plan(plan, format, colour); };
  save_files(output, plan_formats(), write);
  const auto document = findings_of(plan);
  const bool all_ready = plan.command == "list" || document.tone == Tone::good;
  if (!all_ready || !document.notes.empty()) explain_on_stderr(output, document);

  auto publication = publication_of(plan, document, output.format);
  const auto refusal = why_not_locked(plan, output.format);
  if (const auto lack = refusal ? refusal : why_no_job(plan, output.format)) {
    write_to(Stream::error, github::for_log(lack->to_string() + '\n'));
    publication.annotations.push_back(
        {.severity = lack->severity, .location = lack->location, .message = lack->message});
  }
  if (!refusal) deliver(output, write);
  github::publish(publication);
  if (!refusal) return ExitCode::ok;
  const auto code = exit_code_of(plan, {.final = true});
  return code == ExitCode::ok ? ExitCode::no : code;
}

}  // namespace cumatrix::report
