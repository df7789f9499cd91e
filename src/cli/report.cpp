#include "cumatrix/report/report.hpp"

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace cumatrix::cli {

Subcommand report_command() {
  const auto request = std::make_shared<report::ReportRequest>();
  Subcommand command{
      .name = "report",
      .summary = "Hold the results of a run against its plan, and give one verdict",
      .examples = {"cumatrix report --plan plan.json results",
                   "cumatrix report --plan linux.json --plan windows.json results --save report.html"},
      .action = [request] { return report::make_report(*request); }};
  command.option("DIR", "DIR", request->folders, "Where the results are, at any depth").required = true;
  command.option("--plan", "FILE", request->plans, "The plan that the jobs ran; repeats").required = true;
  command.flag("--accept-stand-ins", request->accept_stand_ins,
               "Count a pass on another GPU than the cell's as a pass");
  add_output_options(command, request->output, report::k_report_formats);
  return command;
}

}  // namespace cumatrix::cli
