#include "upkeep/list_edits.hpp"

#include <algorithm>
#include <optional>

#include "cumatrix/base/text.hpp"

namespace cumatrix::upkeep {
namespace {

using config::Span;

std::size_t line_start(const std::string& bytes, std::size_t at) {
  return at == 0 ? 0 : bytes.rfind('\n', at - 1) + 1;
}

std::size_t next_line(const std::string& bytes, std::size_t at) {
  return std::min(bytes.find('\n', at), bytes.size() - 1) + 1;
}

/// The lines of an item that follows a dash: up to the last that is indented deeper than the dash.
std::optional<Span> dashed_item(const std::string& bytes, std::size_t start) {
  const auto first = line_start(bytes, start);
  if (trim(std::string_view(bytes).substr(first, start - first)) != "-") return std::nullopt;
  const auto indent = bytes.find('-', first) - first;
  auto end = next_line(bytes, start);
  for (auto line = end; line < bytes.size(); line = next_line(bytes, line)) {
    const auto text = bytes.find_first_not_of(" \r", line);
    if (text == std::string::npos || bytes[text] == '\n' || bytes[text] == '#') continue;
    if (text - line <= indent) break;
    end = next_line(bytes, line);
  }
  return Span{first, end - first};
}

Span with_quotes(const std::string& bytes, Span value) {
  const auto start = start_of_scalar(bytes, value);
  return {start, value.size + 2 * (value.offset - start)};
}

/// The line of a bracketed list's item that has it to itself, with its comma.
std::optional<Span> own_line(const std::string& bytes, Span item) {
  const auto first = line_start(bytes, item.offset), after = item.offset + item.size;
  const auto rest = bytes.substr(after, next_line(bytes, after) - after);
  if (bytes.find_first_not_of(" \t", first) != item.offset || trim(rest.substr(0, rest.find('#'))) != ",")
    return std::nullopt;
  return Span{first, after + rest.size() - first};
}

std::optional<Span> lines_of_item(const std::string& bytes, std::size_t start, Span value) {
  const auto item = with_quotes(bytes, value);
  const auto lines =
      start == item.offset && own_line(bytes, item) ? own_line(bytes, item) : dashed_item(bytes, start);
  return lines && value.offset >= lines->offset && value.offset < lines->offset + lines->size ? lines
                                                                                              : std::nullopt;
}

/// The lines with another value in them, and what follows it in the same column if blanks allow.
std::string realigned(const std::string& bytes, Span lines, Span value, const std::string& text) {
  auto rest = bytes.substr(value.offset + value.size, lines.offset + lines.size - value.offset - value.size);
  const auto gap = rest.find_first_not_of("'\","), blanks = rest.find_first_not_of(' ', gap) - gap;
  if (gap != std::string::npos && blanks > 1 && blanks < rest.size()) {
    rest.replace(gap, blanks, std::max(blanks + value.size, text.size() + 1) - text.size(), ' ');
  }
  return bytes.substr(lines.offset, value.offset - lines.offset) + text + rest;
}

}  // namespace

std::size_t start_of_scalar(const std::string& bytes, Span value) {
  const bool quoted = value.offset > 0 && (bytes[value.offset - 1] == '\'' || bytes[value.offset - 1] == '"');
  return value.offset - (quoted ? 1 : 0);
}

bool copy_item(FileEdits& file, std::size_t start, Span value, const std::string& text, std::size_t after) {
  const auto& bytes = file.original().bytes;
  if (const auto lines = lines_of_item(bytes, start, value)) {
    const auto last = dashed_item(bytes, after).value_or(*lines);
    auto copy = realigned(bytes, *lines, value, text);
    if (bytes[last.offset + last.size - 1] != '\n') {
      // The file's last line has no end, and the new last line must not either.
      copy = (bytes.find('\r') == std::string::npos ? "\n" : "\r\n") +
             copy.substr(0, copy.find_last_not_of("\r\n") + 1);
    }
    file.append_at(last.offset + last.size, copy);
    return true;
  }
  const auto item = with_quotes(bytes, value);
  if (item.offset != start) return false;
  const auto quote = bytes.substr(item.offset, value.offset - item.offset);
  file.append_at(item.offset + item.size, ", " + quote + text + quote);
  return true;
}

bool add_items(FileEdits& file, const config::Node& map, const std::string& key,
               const std::vector<std::string>& items) {
  const auto& bytes = file.original().bytes;
  const std::string line_end = bytes.find('\r') == std::string::npos ? "\n" : "\r\n";
  const auto* list = map.find(key);
  if (map.aliased || (list && (list->aliased || !list->is_list() || bytes[list->offset] == '&')))
    return false;
  if (list && bytes[list->offset] == '[') {
    file.append_at(list->offset + 1, join(items, ", ") + (list->items().empty() ? "" : ", "));
    return true;
  }
  const auto first_key = map.entries().front().key.offset;
  if (!list && bytes[map.offset] == '{') {
    file.append_at(first_key, key + ": [" + join(items, ", ") + "], ");
    return true;
  }
  const auto last = dashed_item(bytes, list ? list->items().back().offset : map.offset);
  if (!last) return false;
  const std::string indent(
      list ? bytes.find('-', last->offset) - last->offset : first_key - line_start(bytes, first_key), ' ');
  std::vector<std::string> lines;
  if (!list) lines.push_back(indent + key + ":");
  for (const auto& item : items) lines.emplace_back(indent).append(list ? "- " : "  - ").append(item);
  const auto end = last->offset + last->size;
  file.append_at(
      end, bytes[end - 1] == '\n' ? join(lines, line_end) + line_end : line_end + join(lines, line_end));
  return true;
}

bool remove_item(FileEdits& file, std::size_t start, Span value) {
  const auto& bytes = file.original().bytes;
  if (auto lines = lines_of_item(bytes, start, value)) {
    if (bytes[lines->offset + lines->size - 1] != '\n') {
      const auto end = bytes.find_last_not_of("\r\n", lines->offset - 1) + 1;
      file.remove({end, lines->offset - end});
    }
    file.remove(*lines);
    return true;
  }
  const auto item = with_quotes(bytes, value);
  if (item.offset != start) return false;
  const auto end = item.offset + item.size;
  const auto before = bytes.find_last_not_of(" \t\r\n", item.offset - 1),
             after = bytes.find_first_not_of(" \t", end);
  const bool after_comment = bytes.find('#', line_start(bytes, before)) < before;
  if (bytes[before] == ',' && !after_comment) {
    file.remove({before, end - before});
  } else {
    file.remove({item.offset, (after != std::string::npos && bytes[after] == ','
                                   ? bytes.find_first_not_of(" \t", after + 1)
                                   : end) -
                                  item.offset});
  }
  return true;
}

}  // namespace cumatrix::upkeep
