#include "cumatrix/rules/template.hpp"

#include <fmt/format.h>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/model/row.hpp"

namespace cumatrix::rules {
namespace {

constexpr std::size_t k_max_rendered_bytes = std::size_t{1} << 20;

bool starts_name(char c) {
  return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of the `{name}` that `text` starts with, or 0.
std::size_t placeholder_length(std::string_view text) {
  if (text.size() < 3 || text[0] != '{' || !starts_name(text[1])) return 0;
  for (std::size_t at = 2; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '}') return at + 1;
    if (!starts_name(c) && !(c >= '0' && c <= '9') && c != '.' && c != '-' && c != ':' && c != '/') break;
    if (c == '.' && text[at - 1] == '.') break;  // the shell's {a..z}
  }
  return 0;
}

std::string part_of(const std::string& value, const std::string& part) {
  if (part == "quoted") return shell_line({":", value}).substr(2);
  if (part.empty() || part == "shell" || value.empty()) return value;
  if (value == k_no_cuda) return {};
  auto numbers = split(value.substr(0, value.find_first_not_of("0123456789.")), '.');
  numbers.resize(2, "0");
  if (part == "series") return join(numbers, ".");
  return numbers[part == "major" ? 0 : 1];
}

}  // namespace

const std::vector<std::string>& Template::parts() {
  static const std::vector<std::string> k_parts = {"major", "minor", "series", "quoted", "shell"};
  return k_parts;
}

Template Template::parse(std::string_view text, Location location) {
  Template result{.location = std::move(location)};
  std::string literal;
  while (!text.empty()) {
    const auto inner = placeholder_length(text.substr(1));
    std::size_t length = placeholder_length(text);
    if (length > 0) {
      const auto name = text.substr(1, length - 2);
      const auto colon = name.find(':');
      result.pieces.push_back({std::move(literal), std::string(name.substr(0, colon)),
                               colon == std::string_view::npos ? "" : std::string(name.substr(colon + 1))});
      literal.clear();
    } else if (text[0] == '{' && inner > 0 && text.substr(inner + 1).starts_with('}')) {
      literal += text.substr(1, inner);
      length = inner + 2;
    } else {
      length = text.starts_with("${{") ? 3 : text.starts_with("${") ? 2 : 1;
      literal += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  if (!literal.empty()) result.pieces.push_back({.text = std::move(literal)});
  return result;
}

std::string Template::render(const Lookup& lookup) const {
  std::string result;
  for (const auto& piece : pieces) {
    result += piece.text;
    if (!piece.name.empty()) result += part_of(lookup(piece.name), piece.part);
    if (result.size() > k_max_rendered_bytes) {
      throw InputError(location, "with its placeholders filled, this text is over 1 MB long");
    }
  }
  return result;
}

std::string Template::to_string() const {
  std::string result;
  for (const auto& piece : pieces) {
    result += piece.text;
    if (!piece.name.empty())
      result += fmt::format("{{{}{}{}}}", piece.name, piece.part.empty() ? "" : ":", piece.part);
  }
  return result;
}

}  // namespace cumatrix::rules
