#include <fmt/format.h>

#include <utility>

#include "cumatrix/base/system.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/github/log.hpp"
#include "report/forms/deliver.hpp"
#include "report/results/formats.hpp"

namespace cumatrix::report {

std::string write_report(const Report& report, Format format, bool colour) {
  if (format == Format::table) return to_terminal(document_of(report), colour);
  if (format == Format::markdown) return to_markdown(document_of(report));
  if (format == Format::junit) return report_junit(report);
  if (format == Format::json) return report_json(report);
  return report_page(report);
}

ExitCode make_report(const ReportRequest& request) {
  for (const auto& file : request.output.saves) format_of_file(file, k_report_formats);
  std::vector<judge::PlanFile> plans;
  auto outputs = request.output.saves;
  outputs.push_back(request.output.file);
  for (const auto& path : request.plans) {
    plans.push_back({path, load_plan(path)});
    for (const auto& output : outputs) {
      if (std::error_code absent; std::filesystem::equivalent(output, path, absent))
        throw InputError({output}, "the report would replace its own plan", "give it another name");
    }
  }
  // No job may have run, so this is left for the cells without results to fail.
  for (const auto& folder : request.folders) {
    if (!std::filesystem::exists(folder))
      write_to(Stream::error, github::for_log(fmt::format("warning: there is no folder {}\n", folder)));
  }
  const auto report =
      judge::judge_run(std::move(plans), read_results(request.folders), request.accept_stand_ins);

  const Writer write = [&](Format format, bool colour) { return write_report(report, format, colour); };
  const auto document = document_of(report);
  save_files(request.output, k_report_formats, write);
  explain_on_stderr(request.output, document);
  deliver(request.output, write);
  github::publish({.outputs = {{"verdict", std::string(verdict_of(report))},
                               {"partial", report.plan.partial ? "true" : "false"}},
                   .annotations = to_annotations(document),
                   .summary = to_markdown(document)});
  return report.exit_code();
}

}  // namespace cumatrix::report
