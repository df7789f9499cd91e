#include "cumatrix/report/emit.hpp"

#include <fmt/format.h>

#include <optional>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/job_matrix.hpp"
#include "cumatrix/github/log.hpp"
#include "report/cell_text.hpp"
#include "report/forms/deliver.hpp"
#include "report/forms/page.hpp"
#include "report/plan/formats.hpp"

namespace cumatrix::report {
namespace {

bool is_lock_file(Format format) {
  return format == Format::pylock || format == Format::requirements;
}

const Cell& only_cell(const Plan& plan, Format format) {
  if (plan.cells.size() != 1) {
    throw InputError(
        {"--format"},
        fmt::format("{} is for one cell, and {} are selected", to_string(format), plan.cells.size()),
        "name one with --cell ID");
  }
  if (is_lock_file(format) && !plan.cells.front().verdict) {
    throw InputError({"--format"},
                     fmt::format("{} needs a resolution, and `list` makes none", to_string(format)),
                     "use `cumatrix plan`");
  }
  return plan.cells.front();
}

std::optional<Diagnostic> why_not_locked(const Plan& plan, Format format) {
  if (!is_lock_file(format) || only_cell(plan, format).is(Status::ready)) return std::nullopt;
  const auto& cell = plan.cells.front();
  return Diagnostic{cell.entry.origin,
                    fmt::format("{} is {}, so it cannot be locked", cell.id, status_of(cell))};
}

std::optional<Diagnostic> why_no_job(const Plan& plan, Format format) {
  if (format != Format::github || !github::jobs_of(plan).empty() || github::nothing_affected(plan))
    return std::nullopt;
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

github::Publication publication_of(const Plan& plan, const Document& document, const Output& output) {
  const auto format = output.format;
  github::Publication publication{.annotations = to_annotations(document)};
  if (output.exports_variables && plan.cells.size() == 1) publication.environment = plan.cells.front().env;
  if (format == Format::env) return publication;
  if (github::takes_summary()) publication.summary = to_markdown(document_of(plan));
  if (plan.command == "gate") {
    const auto code = exit_code_of(plan, {.final = true});
    publication.outputs = {{"verdict", code == ExitCode::ok   ? "go"
                                       : code == ExitCode::no ? "no-go"
                                                              : "unknown"},
                           {"upload-order", json::dump(plan.upload_order)}};
  }
  if (plan.command != "gate" || format == Format::github) {
    for (auto& each : github::outputs_of(plan, false)) publication.outputs.push_back(std::move(each));
  }
  return publication;
}

}  // namespace

std::string write_plan(const Plan& plan, Format format, bool colour) {
  if (const auto lack = why_not_locked(plan, format)) throw InputError({*lack});
  if (format == Format::table) return to_terminal(document_of(plan), colour);
  if (format == Format::json) return plan_to_json(plan);
  if (format == Format::markdown) return to_markdown(document_of(plan));
  if (format == Format::html) return plan_page(plan);
  if (format == Format::env) return github::format_environment(only_cell(plan, format).env);
  if (format == Format::pylock) return to_pylock(only_cell(plan, format));
  if (format == Format::requirements) return to_requirements(only_cell(plan, format));
  return *find_value(github::outputs_of(plan, true), "matrix") + '\n';
}

ExitCode emit_plan(const Plan& plan, const Output& output) {
  const Writer write = [&](Format format, bool colour) { return write_plan(plan, format, colour); };
  save_files(output, k_plan_formats, write);
  const auto document = findings_of(plan);
  const bool all_ready = plan.command == "list" || document.tone == Tone::good;
  if (!all_ready || !document.notes.empty()) explain_on_stderr(output, document);

  auto publication = publication_of(plan, document, output);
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
