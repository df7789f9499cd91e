#include "cumatrix/packaging/headers.hpp"

#include <utility>

#include "cumatrix/base/text.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {

MetadataHeaders MetadataHeaders::parse(std::string_view text, bool (*wanted)(std::string_view)) {
  MetadataHeaders headers;
  scan::Cursor cursor{text};
  cursor.take("\xEF\xBB\xBF");
  bool kept = false;
  while (!cursor.done()) {
    const std::string_view from_here = cursor.rest;
    const std::string_view line = cursor.take_while([](char c) { return c != '\n' && c != '\r'; });
    cursor.take('\r');
    cursor.take('\n');
    if (!line.empty() && scan::is_blank(line.front())) {
      if (kept) headers.fields.back().value += line;
      continue;
    }
    scan::Cursor header{line};
    std::string key = to_lower(header.take_while([](char c) { return c > ' ' && c != ':'; }));
    // The first line that is no header, blank or not, begins the description.
    if (!header.take(':')) {
      headers.body = from_here;
      break;
    }
    kept = wanted == nullptr || wanted(key);
    if (kept) headers.fields.push_back({std::move(key), std::string(header.rest)});
  }
  for (Field& field : headers.fields) field.value = std::string(trim(field.value));
  return headers;
}

std::string_view MetadataHeaders::first(std::string_view key) const {
  for (const Field& field : fields) {
    if (field.key == key) return field.value;
  }
  return {};
}

std::vector<std::string> MetadataHeaders::all(std::string_view key) const {
  std::vector<std::string> values;
  for (const Field& field : fields) {
    if (field.key == key) values.push_back(field.value);
  }
  return values;
}

}  // namespace cumatrix
