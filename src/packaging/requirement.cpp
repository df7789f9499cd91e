#include "cumatrix/packaging/requirement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "packaging/cursor.hpp"

namespace cumatrix {
namespace {

std::string read_identifier(scan::Cursor& cursor, std::string_view wanted) {
  cursor.skip_blanks();
  const scan::Cursor start = cursor;
  const std::string_view name = cursor.take_while(scan::is_name_char);
  if (!is_valid_name(name)) throw ParseError(start.expected(wanted));
  cursor.skip_blanks();
  return normalize_name(name);
}

std::vector<std::string> read_extras(scan::Cursor& cursor) {
  std::vector<std::string> extras;
  if (!cursor.take('[')) return extras;
  cursor.skip_blanks();
  if (cursor.peek() != ']') {
    do {
      extras.push_back(read_identifier(cursor, "the name of an extra"));
    } while (cursor.take(','));
  }
  if (!cursor.take(']')) throw ParseError(cursor.expected("',' or ']'"));
  cursor.skip_blanks();
  std::sort(extras.begin(), extras.end());
  extras.erase(std::unique(extras.begin(), extras.end()), extras.end());
  return extras;
}

std::string_view read_url(scan::Cursor& cursor) {
  cursor.skip_blanks();
  const std::string_view url = cursor.take_while([](char c) { return static_cast<unsigned char>(c) > ' '; });
  if (url.empty()) throw ParseError(cursor.expected("an address"));
  return url;
}

SpecifierSet read_specifiers(scan::Cursor& cursor) {
  const bool enclosed = cursor.take('(');
  const std::string_view text = cursor.take_while([](char c) { return c != ';' && c != ')'; });
  if (enclosed && !cursor.take(')')) throw ParseError(cursor.expected("')'"));
  return SpecifierSet::parse(text);
}

Requirement read_requirement(scan::Cursor cursor) {
  Requirement requirement{.name = read_identifier(cursor, "a package name"), .extras = read_extras(cursor)};
  if (cursor.take('@')) {
    requirement.url = read_url(cursor);
  } else {
    requirement.specifiers = read_specifiers(cursor);
  }
  cursor.skip_blanks();
  if (cursor.take(';')) {
    requirement.marker = Marker::parse(cursor.rest);
  } else if (!cursor.done()) {
    throw ParseError(cursor.expected("';' and a marker"));
  }
  return requirement;
}

}  // namespace

Requirement Requirement::parse(std::string_view text) {
  try {
    return read_requirement(scan::Cursor{trim(text)});
  } catch (const ParseError& error) {
    throw ParseError(
        fmt::format("{} is not a valid requirement: {}", scan::quoted(trim(text)), error.what()));
  }
}

std::string Requirement::to_string_without_marker() const {
  const std::string head = extras.empty() ? name : name + '[' + join(extras, ",") + ']';
  return head + (url.empty() ? specifiers.to_string() : " @ " + url);
}

std::string Requirement::to_string() const {
  if (!marker) return to_string_without_marker();
  // Without the blank, the semicolon would be part of the address.
  return to_string_without_marker() + (url.empty() ? "; " : " ; ") + marker->to_string();
}

}  // namespace cumatrix
