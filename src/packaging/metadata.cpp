#include "cumatrix/packaging/metadata.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

constexpr std::array<std::string_view, 5> k_essential_headers = {"name", "version", "requires-python",
                                                                 "requires-dist", "provides-extra"};

struct MetadataHeader {
  std::string key;  ///< In lower case.
  std::string value;
};

/// The essential headers, each on one line. The format is that of e-mail.
std::vector<MetadataHeader> essential_headers(std::string_view text) {
  std::vector<MetadataHeader> headers;
  scan::Cursor cursor{text};
  cursor.take("\xEF\xBB\xBF");
  bool in_essential = false;
  while (!cursor.done()) {
    const std::string_view line = cursor.take_while([](char c) { return c != '\n' && c != '\r'; });
    cursor.take('\r');
    cursor.take('\n');
    if (!line.empty() && scan::is_blank(line.front())) {
      if (in_essential) headers.back().value += line;
      continue;
    }
    scan::Cursor header{line};
    std::string key = to_lower(header.take_while([](char c) { return c > ' ' && c != ':'; }));
    // The first line that is no header, blank or not, begins the description.
    if (!header.take(':')) break;
    in_essential =
        std::find(k_essential_headers.begin(), k_essential_headers.end(), key) != k_essential_headers.end();
    if (in_essential) headers.push_back({std::move(key), std::string(header.rest)});
  }
  for (MetadataHeader& header : headers) header.value = std::string(trim(header.value));
  return headers;
}

std::string_view first_value(const std::vector<MetadataHeader>& headers, std::string_view key) {
  for (const MetadataHeader& header : headers) {
    if (header.key == key) return header.value;
  }
  return {};
}

}  // namespace

CoreMetadata CoreMetadata::parse(std::string_view text) {
  const std::vector<MetadataHeader> headers = essential_headers(text);
  const std::string_view name = first_value(headers, "name");
  const std::string_view version_text = first_value(headers, "version");
  if (name.empty() || version_text.empty()) {
    throw ParseError(scan::quoted(text.substr(0, 60)) +
                     " is not the start of metadata with a Name and a Version");
  }
  const auto version = Version::parse(version_text);
  CoreMetadata metadata{
      .name = normalize_name(name),
      .version = version.value_or(Version()),
      .requires_python =
          SpecifierSet::try_parse(first_value(headers, "requires-python")).value_or(SpecifierSet()),
      .fault = version ? "" : "invalid Version: " + scan::quoted(version_text)};
  for (const MetadataHeader& header : headers) {
    if (header.key == "provides-extra") {
      std::vector<std::string>& extras = metadata.provides_extra;
      std::string extra = normalize_name(header.value);
      if (is_valid_name(extra) && std::find(extras.begin(), extras.end(), extra) == extras.end()) {
        extras.push_back(std::move(extra));
      }
    } else if (header.key == "requires-dist") {
      try {
        metadata.requires_dist.push_back(Requirement::parse(header.value));
      } catch (const ParseError& error) {
        if (metadata.fault.empty()) metadata.fault = std::string("invalid Requires-Dist: ") + error.what();
      }
    }
  }
  return metadata;
}

std::string CoreMetadata::essentials(std::string_view text) {
  std::string result;
  for (const MetadataHeader& header : essential_headers(text))
    result += header.key + ": " + header.value + '\n';
  return result;
}

}  // namespace cumatrix
