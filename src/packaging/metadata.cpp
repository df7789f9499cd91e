#include "cumatrix/packaging/metadata.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/headers.hpp"
#include "cumatrix/packaging/name.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

constexpr std::array<std::string_view, 5> k_essential_headers = {"name", "version", "requires-python",
                                                                 "requires-dist", "provides-extra"};

bool is_essential(std::string_view key) {
  return std::ranges::find(k_essential_headers, key) != k_essential_headers.end();
}

}  // namespace

CoreMetadata CoreMetadata::parse(std::string_view text) {
  const auto headers = MetadataHeaders::parse(text, is_essential);
  const std::string_view name = headers.first("name");
  const std::string_view version_text = headers.first("version");
  if (name.empty() || version_text.empty()) {
    throw ParseError(scan::quoted(text.substr(0, 60)) +
                     " is not the start of metadata with a Name and a Version");
  }
  const auto version = Version::parse(version_text);
  CoreMetadata metadata{
      .name = normalize_name(name),
      .version = version.value_or(Version()),
      .requires_python = SpecifierSet::try_parse(headers.first("requires-python")).value_or(SpecifierSet()),
      .fault = version ? "" : "invalid Version: " + scan::quoted(version_text)};
  for (const auto& header : headers.fields) {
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
  const auto headers = MetadataHeaders::parse(text, is_essential);
  for (const auto& header : headers.fields) result += header.key + ": " + header.value + '\n';
  return result;
}

}  // namespace cumatrix
