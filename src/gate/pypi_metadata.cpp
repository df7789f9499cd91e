#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/packaging/requirement.hpp"
#include "gate/pypi.hpp"

namespace cumatrix::embedded {
std::string_view classifiers();
}

namespace cumatrix::gate {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

/// "text/markdown", then its parameters; in lower case, with no blanks or quotes.
std::vector<std::string> content_type_of(const MetadataHeaders& headers) {
  const auto text = to_lower(headers.first("description-content-type"));
  return split(text.empty() ? "text/x-rst" : replace_all(replace_all(text, " ", ""), "\"", ""), ';');
}

/// The first of two common faults: what only Sphinx knows, and a short underline. Lines that are indented
/// may be literal text, and so are left alone.
std::string fault_in_rst(std::string_view text) {
  const auto lines = split(replace_all(text, "\r", ""), '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (const auto end = line.find("::"); line.starts_with(".. ") && end != std::string_view::npos) {
      const auto name = trim(line.substr(3, end - 3));
      if (is_among(name, {"toctree", "automodule", "autoclass", "autofunction", "literalinclude", "include",
                          "raw", "versionadded", "versionchanged", "deprecated", "seealso", "highlight"}))
        return fmt::format("PyPI has no directive '{}'", name);
    }
    const bool is_rule = line.size() >= 4 && line.find_first_of("=-~^*") == 0 &&
                         line.find_first_not_of(line[0]) == std::string_view::npos;
    if (!is_rule || i == 0 || (i > 1 && !trim(lines[i - 2]).empty())) continue;
    const auto title = trim(lines[i - 1]);
    const bool plain = std::ranges::all_of(title, [](char c) { return c >= ' ' && c < 127; });
    if (plain && title.size() > line.size() && is_valid_name(lines[i - 1].substr(0, 1)))
      return fmt::format("the underline of '{}' is too short", title);
  }
  return {};
}

void refuse_description(const MetadataHeaders& headers, Refusals& refusals) {
  const auto type = content_type_of(headers);
  const auto is_bad = [](const std::string& parameter) {
    return (parameter.starts_with("charset=") && parameter != "charset=utf-8") ||
           (parameter.starts_with("variant=") && !is_among(parameter, {"variant=gfm", "variant=commonmark"}));
  };
  if (!is_among(type[0], {"text/plain", "text/x-rst", "text/markdown"}) ||
      std::ranges::any_of(type, is_bad)) {
    refusals.push_back({fmt::format("it cannot render a description whose Description-Content-Type is '{}'",
                                    headers.first("description-content-type")),
                        "use text/markdown, text/x-rst or text/plain"});
  } else if (const auto fault = has_rst_description(headers) ? fault_in_rst(headers.body) : "";
             !fault.empty()) {
    refusals.push_back({"its description does not render as reStructuredText: " + fault,
                        "mend it, or give its Description-Content-Type"});
  }
}

void refuse_classifiers(const MetadataHeaders& headers, const std::vector<std::string>& more,
                        Refusals& refusals) {
  static const auto k_known = split(embedded::classifiers(), '\n');
  for (const auto& classifier : headers.all("classifier")) {
    if (std::ranges::count(k_known, classifier) + std::ranges::count(more, classifier) > 0) continue;
    refusals.push_back({fmt::format("the classifier '{}' is unknown or deprecated", classifier),
                        "remove it or, if PyPI has added it, list it under package_facts.classifiers"});
  }
}

/// Old build backends write UNKNOWN for what they were not given, which PyPI drops.
void refuse_addresses(const MetadataHeaders& headers, Refusals& refusals) {
  for (const auto& [name, form] : {std::pair("Home-page", "http*://?*"),
                                   {"Download-URL", "http*://?*"},
                                   {"Author-email", "*?@?*.?*"},
                                   {"Maintainer-email", "*?@?*.?*"}}) {
    const auto value = headers.first(to_lower(name));
    if (value.empty() || value == "UNKNOWN" || glob_match(form, to_lower(value))) continue;
    refusals.push_back(
        {fmt::format("its {}, '{}', is no address", name, value), "correct the project's metadata"});
  }
}

}  // namespace

bool has_rst_description(const MetadataHeaders& headers) {
  return content_type_of(headers)[0] == "text/x-rst" &&
         !(trim(headers.body).empty() && headers.first("description").empty());
}

void refuse_metadata(const MetadataHeaders& headers, const PackageFacts& facts, Refusals& refusals) {
  const auto refuse = [&](std::string why, const char* fix = "correct the project's metadata") {
    refusals.push_back({std::move(why), fix});
  };
  const auto format = headers.first("metadata-version");
  if (!is_among(format, {"1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5"}))
    refuse(fmt::format("it does not know Metadata-Version '{}'", format),
           "use another release of the build backend");
  for (const char* key : {"requires-dist", "provides-dist", "obsoletes-dist"}) {
    for (const auto& text : headers.all(key)) {
      try {
        if (const auto need = Requirement::parse(text); !need.url.empty())
          refuse(fmt::format("it requires {} by a direct URL", need.name), "require a published version");
      } catch (const ParseError& error) {
        refuse(fmt::format("a requirement is invalid: {}", error.what()));
      }
    }
  }
  if (const auto python = headers.first("requires-python"); !SpecifierSet::try_parse(python))
    refuse(fmt::format("its Requires-Python, '{}', is invalid", python));
  if (characters_in(headers.first("summary")) > 512) refuse("its Summary is over 512 characters");
  if (const auto expression = headers.first("license-expression"); !expression.empty()) {
    refuse_license_expression(expression, facts.licenses, refusals);
    if (dotted_order(format, "2.4") < 0) refuse("License-Expression needs Metadata-Version 2.4");
    if (!headers.first("license").empty()) refuse("it has both License and License-Expression");
  }
  for (const auto& link : headers.all("project-url")) {
    const auto comma = link.find(',');
    const auto label = trim(std::string_view(link).substr(0, comma));
    if (comma == std::string::npos || label.empty() || characters_in(label) > 32 ||
        !glob_match("http*://?*", to_lower(trim(std::string_view(link).substr(comma + 1)))))
      refuse(
          fmt::format("the Project-URL '{}' is not a label of up to 32 characters and a web address", link));
  }
  for (const auto& field : headers.all("dynamic")) {
    if (is_among(to_lower(field), {"name", "version", "metadata-version"}))
      refuse(fmt::format("its {} may not be Dynamic", field));
  }
  refuse_addresses(headers, refusals);
  refuse_classifiers(headers, facts.classifiers, refusals);
  refuse_description(headers, refusals);
}

void refuse_entry_points(std::string_view text, Refusals& refusals) {
  const auto is_odd = [](char c) {
    return (c & 0x80) == 0 && !is_valid_name({&c, 1}) && c != '_' && c != '.' && c != '-';
  };
  std::string section;
  std::set<std::pair<std::string, std::string>> seen;
  auto indent = std::string::npos;  // Of the last entry, whose value goes on in lines that are indented more.
  for (const auto& whole : split(text, '\n')) {
    const auto line = trim(whole);
    if (line.empty() || line.find_first_of("#;") == 0 || whole.find_first_not_of(" \t") > indent) continue;
    bool sound = false;
    if (line.starts_with('[') && line.find(']') != std::string_view::npos) {
      section = line.substr(1, line.rfind(']') - 1);
      sound = seen.emplace(section, "").second;
      indent = std::string::npos;
    } else if (const auto equals = line.find('='); equals != std::string_view::npos) {
      const auto name = trim(line.substr(0, equals));
      const bool is_script = is_among(section, {"console_scripts", "gui_scripts"});
      sound = !section.empty() && seen.emplace(section, name).second &&
              !(is_script && std::ranges::any_of(name, is_odd));
      indent = whole.find_first_not_of(" \t");
    }
    if (sound) continue;
    refusals.push_back({fmt::format("its entry_points.txt has a bad or repeated line, '{}'", line),
                        "give each entry point one plain name"});
    return;
  }
}

}  // namespace cumatrix::gate
