#include "cumatrix/base/junit.hpp"

#include <fmt/format.h>

#include <array>

#include "cumatrix/base/text.hpp"

namespace cumatrix::junit {
namespace {

constexpr const char* k_prologue = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
constexpr std::array k_elements{"", "failure", "error", "skipped"};

/// The cases of each Mark.
using Counts = std::array<int, k_elements.size()>;

std::string xml_text(std::string_view text) {
  auto result = printable(text);
  // XML has no way to write U+FFFE and U+FFFF.
  for (const auto& [from, to] : {std::pair{"&", "&amp;"},
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\"", "&quot;"},
                                 {"\n", "&#10;"},
                                 {"\xEF\xBF\xBE", "?"},
                                 {"\xEF\xBF\xBF", "?"}}) {
    result = replace_all(result, from, to);
  }
  return result;
}

std::string attributes(std::string_view name, const Counts& counts) {
  const auto [passed, failures, errors, skipped] = counts;
  return fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" skipped="{}")", xml_text(name),
                     passed + failures + errors + skipped, failures, errors, skipped);
}

std::string suite_element(const Suite& suite, std::string_view margin, Counts& total) {
  Counts counts{};
  std::string cases;
  for (const auto& [group, name, seconds, mark, text] : suite.cases) {
    const auto kind = static_cast<std::size_t>(mark);
    ++counts.at(kind);
    ++total.at(kind);
    cases += fmt::format(R"({}  <testcase classname="{}" name="{}" time="{:.3f}")", margin, xml_text(group),
                         xml_text(name), seconds);
    cases += mark == Mark::passed
                 ? "/>\n"
                 : fmt::format("><{0} message=\"{1}\">{2}</{0}></testcase>\n", k_elements.at(kind),
                               xml_text(first_line(text)), xml_text(text));
  }
  return fmt::format("{0}<testsuite {1} time=\"{2:.3f}\">\n{3}{0}</testsuite>\n", margin,
                     attributes(suite.name, counts), suite.seconds, cases);
}

}  // namespace

std::string to_xml(const Suite& suite) {
  Counts total{};
  return k_prologue + suite_element(suite, "", total);
}

std::string to_xml(std::string_view name, const std::vector<Suite>& suites) {
  Counts total{};
  std::string elements;
  for (const auto& suite : suites) elements += suite_element(suite, "  ", total);
  return fmt::format("{}<testsuites {}>\n{}</testsuites>\n", k_prologue, attributes(name, total), elements);
}

}  // namespace cumatrix::junit
