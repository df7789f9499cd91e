#include "cumatrix/report/emit.hpp"

#include <fmt/format.h>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {

void emit_findings(const std::vector<Diagnostic>& findings, const Output& output) {
  std::string text;
  auto items = json::Json::array();
  std::size_t faults = 0;
  for (const auto& finding : findings) {
    const bool fault = finding.severity == Severity::error;
    faults += fault ? 1 : 0;
    text += printable(finding.to_string()) + "\n";
    items.push_back({{"severity", fault ? "error" : "warning"},
                     {"origin", json::write(finding.location)},
                     {"message", finding.message},
                     {"fix", finding.remedy}});
  }
  text += fmt::format("{}, {}\n", count_of(faults, "fault"), count_of(findings.size() - faults, "warning"));
  deliver(output,
          output.format == Format::json ? json::dump({{"schema", 1}, {"findings", items}}, 2) + "\n" : text);
  github::annotate(findings);
}

}  // namespace cumatrix::report
