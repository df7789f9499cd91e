#include "report/forms/deliver.hpp"
#include "report/results/formats.hpp"
#include "report/results/triage.hpp"

namespace cumatrix::report {

std::string write_report(const Report& report, Format format, bool colour) {
  if (format == Format::table) return to_terminal(document_of(report), colour);
  if (format == Format::markdown) return to_markdown(document_of(report));
  if (format == Format::junit) return report_junit(report);
  if (format == Format::json) return report_json(report);
  return report_page(report);
}

void emit_report(const Report& report, const Output& output) {
  const Writer write = [&](Format format, bool colour) { return write_report(report, format, colour); };
  const auto document = document_of(report);
  save_files(output, k_report_formats, write);
  explain_on_stderr(output, document);
  deliver(output, write);
  github::publish({.outputs = {{"verdict", std::string(verdict_of(report))},
                               {"partial", report.plan.partial ? "true" : "false"},
                               {"bisect", bisect_matrix(report)}},
                   .annotations = to_annotations(document),
                   .summary = to_markdown(document)});
}

}  // namespace cumatrix::report
