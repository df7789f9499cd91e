#include "report/forms/page.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "report/cell_text.hpp"

namespace cumatrix::embedded {
std::string_view report_html();
std::string_view report_css();
std::string_view report_js();
}  // namespace cumatrix::embedded

namespace cumatrix::report {
namespace {

const char* tone_name(Tone tone) {
  return std::array{"plain", "good", "warning", "bad"}.at(static_cast<std::size_t>(tone));
}

Json page_table(const Table& table) {
  auto rows = Json::array();
  for (const auto& line : table.lines) {
    rows.push_back(line.values);
    if (!line.tests.empty())
      rows.back().back() = {{"text", line.values.back()}, {"tests", line.named_tests(line.tests.size())}};
  }
  return {{"title", table.title}, {"caption", table.caption}, {"header", table.header}, {"rows", rows}};
}

}  // namespace

Json page_cell(const Cell& cell, const std::string& status) {
  auto row = json::write(cell.entry.row.keys);
  row.update(json::write(cell.entry.row.env));
  auto packages = Json::array();
  std::vector<std::string> problems;
  auto warnings = cell.notes;
  if (cell.verdict) {
    for (const auto& package : cell.verdict->packages) {
      const auto& from = package.index.empty() ? package.source : package.index;
      packages.push_back({package.name, package.version, from, package.file});
    }
    for (const auto& step : cell.steps) {
      for (const auto& package : step.packages) {
        if (std::ranges::count(cell.verdict->packages, package.file, &Package::file) > 0) continue;
        const auto& from = package.index.empty() ? package.source : package.index;
        packages.push_back({package.name, package.version, from + ", in step " + step.id, package.file});
      }
    }
    problems = problems_of(cell);
    for (const auto& warning : cell.verdict->warnings) warnings.push_back(describe(warning));
  }
  return {{"id", cell.id},
          {"name", cell.name},
          {"summary", title_of(cell)},
          {"package", released_package(cell)},
          {"status", status.empty() ? "listed" : status},
          {"tone", tone_name(tone_of(status))},
          {"tier", cell.entry.tier},
          {"platform", cell.target.platform.name()},
          {"python", cell.target.python.to_string()},
          {"cuda", row.value(row_key::cuda_ver, "") == k_no_cuda ? k_no_cuda : cell.declared.cuda},
          {"gpu", gpu_of(cell)},
          {"origin", cell.entry.origin.to_string()},
          {"runner", cell.runner},
          {"row", row},
          {"env", json::write(cell.env)},
          {"installs", json::write(installs_of(cell))},
          {"packages", packages},
          {"problems", problems},
          {"warnings", warnings}};
}

std::string to_page(const std::string& command, const Document& document, Json cells) {
  auto notes = Json::array();
  for (const auto& note : document.notes) {
    notes.push_back({{"tone", tone_name(note.tone)},
                     {"origin", note.location.to_string()},
                     {"label", note.label},
                     {"title", note.title},
                     {"body", printable(join(note.body, "\n"))}});
  }
  auto tables = Json::array();
  for (const auto& table : document.appendix) tables.push_back(page_table(table));
  const Json data = {{"command", command},
                     {"tone", tone_name(document.tone)},
                     {"headline", document.headline},
                     {"remarks", document.remarks},
                     {"notes", notes},
                     {"tables", tables},
                     {"cells", std::move(cells)}};
  auto page = replace_all(embedded::report_html(), "/* report.css */", embedded::report_css());
  page = replace_all(page, "/* report.js */", embedded::report_js());
  // With no `<` in it, no text can end the script element that holds the data.
  return replace_all(page, "/* data */", replace_all(json::dump(data), "<", "\\u003c"));
}

}  // namespace cumatrix::report
