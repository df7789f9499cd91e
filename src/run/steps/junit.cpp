#include "run/steps/junit.hpp"

#include <libxml/parser.h>
#include <libxml/tree.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>

#include "cumatrix/base/text.hpp"

namespace cumatrix::run {
namespace {

bool is_element(const xmlNode* node, std::string_view name) {
  return node->type == XML_ELEMENT_NODE && reinterpret_cast<const char*>(node->name) == name;
}

std::string take_xml_text(xmlChar* text) {
  std::string copy = text ? reinterpret_cast<const char*>(text) : "";
  xmlFree(text);
  return copy;
}

std::string attribute_of(const xmlNode* node, const char* name) {
  return take_xml_text(xmlGetProp(node, reinterpret_cast<const xmlChar*>(name)));
}

std::string message_of(const xmlNode* node) {
  constexpr std::size_t k_longest = 500;
  std::string message = attribute_of(node, "message");
  if (message.empty()) message = take_xml_text(xmlNodeGetContent(node));
  return std::string(trim(message).substr(0, k_longest));
}

/// Of "('test_a.py', 3, 'Skipped: no GPU')".
std::string reason_in(const std::string& text) {
  constexpr std::string_view k_start = "Skipped: ";
  const auto start = text.find(k_start), end = text.find_last_of("'\"");
  if (start == std::string::npos || end == std::string::npos || end < start) return text;
  return text.substr(start + k_start.size(), end - start - k_start.size());
}

TestCase read_test_case(const xmlNode* node) {
  TestCase test{.name = attribute_of(node, "name")};
  if (const auto group = attribute_of(node, "classname"); !group.empty())
    test.name = group + "::" + test.name;
  const double seconds = std::strtod(attribute_of(node, "time").c_str(), nullptr);
  if (std::isfinite(seconds)) test.seconds = seconds;
  // CTest and GoogleTest mark what they did not run with an attribute.
  const auto status = attribute_of(node, "status");
  if (status == "notrun" || status == "disabled") test.outcome = TestOutcome::skipped;
  for (const xmlNode* child = node->children; child && test.outcome != TestOutcome::failed;
       child = child->next) {
    const bool failed = is_element(child, "failure") || is_element(child, "error");
    if (!failed && !is_element(child, "skipped")) continue;
    test.outcome = failed ? TestOutcome::failed : TestOutcome::skipped;
    if (!failed && attribute_of(child, "type") == "pytest.xfail" &&
        !message_of(child).starts_with("[NOTRUN]"))
      test.outcome = TestOutcome::xfailed;
    test.message = message_of(child);
    // pytest keeps the reason of a module that skipped itself in the text.
    if (test.message == "collection skipped")
      test.message = reason_in(take_xml_text(xmlNodeGetContent(child)));
  }
  return test;
}

}  // namespace

std::vector<TestCase> parse_junit(std::string_view xml, const std::string& file) {
  // HUGE lifts the 10 MB limit on one test's captured output.
  constexpr int k_options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_HUGE;
  if (xml.size() > std::numeric_limits<int>::max()) throw InputError({file}, "too large for a JUnit file");
  const std::unique_ptr<xmlDoc, void (*)(xmlDoc*)> document(
      xmlReadMemory(xml.data(), static_cast<int>(xml.size()), nullptr, nullptr, k_options), xmlFreeDoc);
  if (!document) throw InputError({file}, "not well-formed XML");
  const xmlNode* root = xmlDocGetRootElement(document.get());
  if (!is_element(root, "testsuites") && !is_element(root, "testsuite")) {
    throw InputError({file}, "not a JUnit file: its root is neither testsuites nor testsuite");
  }
  std::vector<TestCase> tests;
  for (std::vector<const xmlNode*> pending{root}; !pending.empty();) {
    const xmlNode* node = pending.back();
    pending.pop_back();
    if (is_element(node, "testcase")) {
      tests.push_back(read_test_case(node));
    } else if (is_element(node, "error") || is_element(node, "failure")) {
      tests.push_back({attribute_of(node->parent, "name") + " (the suite itself)", TestOutcome::failed,
                       message_of(node)});
    } else if (node->type == XML_ELEMENT_NODE) {
      for (const xmlNode* child = node->last; child; child = child->prev) pending.push_back(child);
    }
  }
  return tests;
}

}  // namespace cumatrix::run
