#pragma once

#include <map>
#include <string>
#include <vector>

#include "cumatrix/config/project.hpp"

namespace cumatrix::upkeep {

/// Changes to one file's bytes, each told in the offsets of the file as it was read.
class FileEdits {
public:
  explicit FileEdits(config::SourceFile original) : m_original(std::move(original)) {}

  /// The same change twice counts once. Throws InputError if it overlaps another.
  void replace(config::Span span, const std::string& text);
  /// Inserts the text after whatever has been inserted there.
  void append_at(std::size_t offset, const std::string& text) { m_edits[{offset, 0}] += text; }
  /// Removals may overlap.
  void remove(config::Span span);

  const config::SourceFile& original() const { return m_original; }
  config::SourceFile result() const;
  bool empty() const { return m_edits.empty(); }
  /// As a unified diff, which `git apply` and `patch -p1` take.
  std::string patch() const;

private:
  config::SourceFile m_original;
  std::map<config::Span, std::string> m_edits;
};

/// Writes all the files or, with a SystemError, none.
void write_all(const std::vector<config::SourceFile>& files);

}  // namespace cumatrix::upkeep
