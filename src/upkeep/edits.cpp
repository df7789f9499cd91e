#include "cumatrix/upkeep/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "cumatrix/base/system.hpp"

namespace cumatrix::upkeep {
namespace {

using Lines = std::vector<std::string_view>;

Lines lines_with_ends(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

/// Whole lines of the old file, from `first` up to `end`, and the text that replaces them.
struct LineChange {
  std::size_t first = 0;
  std::size_t end = 0;
  std::string text;
};

std::vector<LineChange> line_changes(const std::string& bytes, const Lines& lines,
                                     const std::map<config::Span, std::string>& edits) {
  const auto start_of = [&](std::size_t line) {
    return line < lines.size() ? std::size_t(lines[line].data() - bytes.data()) : bytes.size();
  };
  std::vector<LineChange> changes;
  std::size_t line = 0, copied = 0;
  const auto close = [&] {
    if (!changes.empty()) changes.back().text += bytes.substr(copied, start_of(changes.back().end) - copied);
  };
  for (const auto& [span, text] : edits) {
    while (line + 1 < lines.size() + (bytes.ends_with('\n') ? 1 : 0) && start_of(line + 1) <= span.offset)
      ++line;
    if (changes.empty() || line > changes.back().end) {
      close();
      changes.push_back({line, line});
      copied = start_of(line);
    }
    auto& change = changes.back();
    change.text += bytes.substr(copied, span.offset - copied) + text;
    copied = span.offset + span.size;
    while (start_of(change.end) < copied) ++change.end;
    // Text left without a line end runs on into the next line.
    const bool open_line = !change.text.empty() && !change.text.ends_with('\n');
    if (open_line && start_of(change.end) == copied && change.end < lines.size()) ++change.end;
  }
  close();
  return changes;
}

void add_marked(std::string& patch, char mark, std::string_view line) {
  patch += fmt::format("{}{}{}", mark, line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

}  // namespace

void FileEdits::replace(config::Span span, const std::string& text) {
  for (const auto& [other, other_text] : m_edits) {
    const bool overlaps =
        other == span || (other.offset < span.offset + span.size && span.offset < other.offset + other.size);
    if (!overlaps || (other == span && other_text == text)) continue;
    const auto line =
        std::count(m_original.bytes.begin(), m_original.bytes.begin() + std::ptrdiff_t(span.offset), '\n');
    throw InputError({m_original.name, static_cast<int>(line) + 1},
                     "several rows share this text, and need different changes",
                     "write it out in each of them");
  }
  if (m_original.bytes.compare(span.offset, span.size, text) != 0) m_edits.emplace(span, text);
}

void FileEdits::remove(config::Span span) {
  std::erase_if(m_edits, [&](const auto& edit) {
    const auto first = std::min(span.offset, edit.first.offset);
    const auto end = std::max(span.offset + span.size, edit.first.offset + edit.first.size);
    const bool joins = edit.second.empty() && end - first <= span.size + edit.first.size;
    if (joins) span = {first, end - first};
    return joins;
  });
  replace(span, "");
}

config::SourceFile FileEdits::result() const {
  config::SourceFile file{m_original.name};
  std::size_t copied = 0;
  for (const auto& [span, text] : m_edits) {
    file.bytes += m_original.bytes.substr(copied, span.offset - copied) + text;
    copied = span.offset + span.size;
  }
  file.bytes += m_original.bytes.substr(copied);
  return file;
}

std::string FileEdits::patch() const {
  constexpr std::size_t k_context = 3;
  const auto lines = lines_with_ends(m_original.bytes);
  const auto changes = line_changes(m_original.bytes, lines, m_edits);
  std::string patch = fmt::format("--- a/{0}\n+++ b/{0}\n", m_original.name);
  std::size_t lines_added = 0, lines_removed = 0;
  for (auto change = changes.begin(); change != changes.end();) {
    const auto first = change->first - std::min(change->first, k_context),
               new_first = first + lines_added - lines_removed;
    std::string body;
    std::size_t at = first;
    do {
      for (; at < change->first; ++at) add_marked(body, ' ', lines[at]);
      for (; at < change->end; ++at, ++lines_removed) add_marked(body, '-', lines[at]);
      for (const auto line : lines_with_ends(change->text)) {
        add_marked(body, '+', line);
        ++lines_added;
      }
      ++change;
    } while (change != changes.end() && change->first <= at + 2 * k_context);
    for (const auto end = std::min(at + k_context, lines.size()); at < end; ++at)
      add_marked(body, ' ', lines[at]);
    patch += fmt::format("@@ -{},{} +{},{} @@\n{}", first + 1, at - first, new_first + 1,
                         at + lines_added - lines_removed - new_first, body);
  }
  return patch;
}

void write_all(const std::vector<config::SourceFile>& files) {
  catch_interrupts();
  std::deque<AtomicFile> staged;
  std::vector<std::optional<std::string>> old;
  for (const auto& file : files) {
    old.push_back(read_file(file.name));
    staged.emplace_back(file.name).write(file.bytes);
  }
  if (interrupted()) throw SystemError("interrupted; no file was changed");
  std::size_t done = 0;
  try {
    for (; done < staged.size(); ++done) staged[done].commit();
  } catch (const SystemError&) {
    for (std::size_t i = 0; i < done; ++i) {
      if (old[i]) write_file(files[i].name, *old[i]);
      if (!old[i]) std::filesystem::remove(files[i].name);
    }
    throw;
  }
}

}  // namespace cumatrix::upkeep
