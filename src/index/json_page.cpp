#include <simdjson.h>

#include "cumatrix/packaging/name.hpp"
#include "index/http.hpp"
#include "index/page.hpp"

namespace cumatrix::index {
namespace {

using Element = simdjson::dom::element;

/// Empty for what is absent, null or no string.
template <class Value>
std::string_view text_of(Value value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

bool is_true(Element value) {
  return value.is_bool() && value.get_bool().value_unsafe();
}

void read_sidecar(Element value, DistributionFile& file) {
  file.has_sidecar = value.is_object() || is_true(value);
  file.sidecar_sha256 = checked_sha256(text_of(value["sha256"]));
}

DistributionFile read_entry(simdjson::dom::object entry, LinkResolver& links) {
  DistributionFile file;
  std::string_view link;
  for (const auto [key, value] : entry) {
    if (key == "filename") {
      file.filename = text_of(value);
    } else if (key == "url") {
      link = text_of(value);
    } else if (key == "hashes") {
      file.sha256 = checked_sha256(text_of(value["sha256"]));
    } else if (key == "requires-python") {
      file.requires_python = text_of(value);
    } else if (key == "yanked") {
      file.yanked = !text_of(value).empty() || is_true(value);
      file.yanked_reason = text_of(value);
    } else if (key == "core-metadata" || (key == "dist-info-metadata" && !file.has_sidecar)) {
      read_sidecar(value, file);
    } else if (key == "upload-time") {
      file.upload_time = parse_timestamp(text_of(value));
    } else if (key == "size" && value.is_uint64()) {
      file.size = value.get_uint64().value_unsafe();
    }
  }
  if (file.filename.empty() || link.empty()) {
    throw BadResponse("listed a file without a name or an address");
  }
  file.url = links.resolve(link);
  return file;
}

}  // namespace

std::vector<DistributionFile> parse_json_page(std::string& body, std::string_view project,
                                              const std::string& url) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  simdjson::dom::parser parser;
  Element page;
  if (parser.parse(body).get(page) != simdjson::SUCCESS) {
    throw BadResponse("sent a page that is not valid JSON");
  }
  check_api_version(text_of(page["meta"]["api-version"]));
  simdjson::dom::array entries;
  const std::string_view name = text_of(page["name"]);
  if (page["files"].get(entries) != simdjson::SUCCESS || (!name.empty() && normalize_name(name) != project)) {
    throw BadResponse("sent something else than the project's page");
  }
  LinkResolver links(url);
  std::vector<DistributionFile> files;
  files.reserve(entries.size());
  for (const Element entry : entries) {
    if (!entry.is_object()) {
      throw BadResponse("listed a file without a name or an address");
    }
    files.push_back(read_entry(entry.get_object().value_unsafe(), links));
  }
  return files;
}

}  // namespace cumatrix::index
