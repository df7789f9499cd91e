#include "upkeep/list_edits.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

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

std::string line_end_of(const std::string& bytes) {
  return bytes.find('\r') == std::string::npos ? "\n" : "\r\n";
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

/// Where the name of an anchor or an alias ends.
std::size_t end_of_name(const std::string& text, std::size_t at) {
  return std::min(text.find_first_of(" \t\r\n,]}", at), text.size());
}

void find_anchors(const std::string& bytes, const config::Node& node, Span within,
                  std::set<std::size_t, std::greater<>>& found) {
  if (node.aliased || node.offset < within.offset || node.offset >= within.offset + within.size) return;
  if (bytes[node.offset] == '&') found.insert(node.offset);
  for (const auto& item : node.items()) find_anchors(bytes, item, within, found);
  for (const auto& entry : node.entries()) find_anchors(bytes, entry.value, within, found);
}

/// An item's lines. `value`, a span in the file, becomes one in the result.
std::string without_anchors(const std::string& bytes, const config::Node& item, Span lines, Span& value) {
  std::set<std::size_t, std::greater<>> anchors;
  find_anchors(bytes, item, lines, anchors);
  auto text = bytes.substr(lines.offset, lines.size);
  value.offset -= lines.offset;
  for (const auto anchor : anchors) {
    // With the blank before it, so that no line is left to end in one.
    const auto start = anchor - lines.offset - (bytes[anchor - 1] == ' ' ? 1 : 0);
    const auto size = end_of_name(text, anchor - lines.offset) - start;
    text.erase(start, size);
    if (start < value.offset) value.offset -= size;
  }
  return text;
}

/// Adds a copy of `lines` after the item that begins at `after`.
void add_lines(FileEdits& file, Span lines, std::string copy, std::size_t after) {
  const auto& bytes = file.original().bytes;
  const auto last = dashed_item(bytes, after).value_or(lines);
  if (bytes[last.offset + last.size - 1] != '\n') {
    // The file's last line has no end, and the new last line must not either.
    copy = line_end_of(bytes) + copy.substr(0, copy.find_last_not_of("\r\n") + 1);
  }
  file.append_at(last.offset + last.size, copy);
}

void remove_lines(FileEdits& file, Span lines) {
  const auto& bytes = file.original().bytes;
  if (bytes[lines.offset + lines.size - 1] != '\n') {
    const auto end = bytes.find_last_not_of("\r\n", lines.offset - 1) + 1;
    file.remove({end, lines.offset - end});
  }
  file.remove(lines);
}

}  // namespace

std::size_t start_of_scalar(const std::string& bytes, Span value) {
  const bool quoted = value.offset > 0 && (bytes[value.offset - 1] == '\'' || bytes[value.offset - 1] == '"');
  return value.offset - (quoted ? 1 : 0);
}

std::size_t start_of_item(const std::string& bytes, const config::Node& item) {
  if (!item.aliased) return item.offset;
  std::size_t start = 0;
  for (int line = 1; line < item.line; ++line) start = next_line(bytes, start);
  return std::min(bytes.find('*', start), bytes.size() - 1);
}

bool copy_item(FileEdits& file, std::size_t start, Span value, const std::string& text, std::size_t after) {
  const auto& bytes = file.original().bytes;
  if (const auto lines = lines_of_item(bytes, start, value)) {
    add_lines(file, *lines, realigned(bytes, *lines, value, text), after);
    return true;
  }
  const auto item = with_quotes(bytes, value);
  if (item.offset != start) return false;
  const auto quote = bytes.substr(item.offset, value.offset - item.offset);
  file.append_at(item.offset + item.size, ", " + quote + text + quote);
  return true;
}

bool copy_node(FileEdits& file, const config::Node& item, Span value, const std::string& text,
               std::size_t after) {
  const auto& bytes = file.original().bytes;
  const auto lines = lines_of_item(bytes, item.offset, value);
  if (!lines) return copy_item(file, item.offset, value, text, after);
  const auto plain = without_anchors(bytes, item, *lines, value);
  add_lines(file, *lines, realigned(plain, {0, plain.size()}, value, text), after);
  return true;
}

bool copy_merging_map(FileEdits& file, const config::Node& map, const std::string& entry, std::size_t after) {
  const auto& bytes = file.original().bytes;
  const auto lines = dashed_item(bytes, start_of_item(bytes, map));
  if (!lines) return false;
  Span unused = *lines;
  auto copy = without_anchors(bytes, map, *lines, unused);
  const auto merge = map.aliased ? 0 : copy.find("<<"), alias = copy.find('*', merge);
  if (alias == std::string::npos) return false;
  // The entry comes after the merge, since some readers of YAML let the later of the two win.
  const auto end = copy.find('[', merge) < alias ? copy.find(']', alias) + 1 : end_of_name(copy, alias);
  if (map.aliased) {
    copy.insert(end, ", " + entry + " }").insert(alias, "{ <<: ");
  } else if (copy[copy.find_first_not_of("- \r\n")] == '{') {
    copy.insert(end, ", " + entry);
  } else {
    copy.insert(std::min(copy.find_first_of("\r\n", end), copy.size()),
                line_end_of(bytes) + std::string(merge - line_start(copy, merge), ' ') + entry);
  }
  add_lines(file, *lines, copy, after);
  return true;
}

bool remove_node(FileEdits& file, const config::Node& item) {
  const auto lines = dashed_item(file.original().bytes, start_of_item(file.original().bytes, item));
  if (lines) remove_lines(file, *lines);
  return lines.has_value();
}

bool add_items(FileEdits& file, const config::Node& map, const std::string& key,
               const std::vector<std::string>& items) {
  const auto& bytes = file.original().bytes;
  const auto line_end = line_end_of(bytes);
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
  if (const auto lines = lines_of_item(bytes, start, value)) {
    remove_lines(file, *lines);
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
