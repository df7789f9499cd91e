#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/diagnostic.hpp"
#include "cumatrix/base/json.hpp"
#include "cumatrix/github/publish.hpp"

// What a plan or a report says, apart from its form. The terminal, Markdown, annotations and the page
// all show one Document, so they cannot disagree.
namespace cumatrix::report {

using json::Json;

constexpr std::size_t k_columns = 100;

enum class Tone { plain, good, warning, bad };

struct Table {
  struct Line {
    Tone tone = Tone::plain;  ///< Of the first value.
    std::vector<std::string> values;
    std::vector<std::string> tests;  ///< That the line is about. They stand below its last value.

    /// The first few, and then "and 12 more". All cases of a test take one entry: "test_sum[...] (3 cases)".
    std::vector<std::string> named_tests(std::size_t most) const;
  };

  std::string title;
  std::string caption;
  std::vector<std::string> header;
  std::vector<Line> lines;
  std::size_t most_tests = 0;  ///< Of each line, in the terminal and Markdown. The page folds them instead.

  void drop_empty_columns();
};

/// Reads "file:line: label: title", with the body indented below.
struct Note {
  Tone tone = Tone::plain;
  Location location;
  std::string label;
  std::string title;
  std::vector<std::string> body;  ///< Each may be several lines.
};

struct Document {
  Tone tone = Tone::plain;
  std::string headline;
  std::vector<std::string> remarks;
  std::vector<Note> notes;
  std::vector<Table> cells;
  std::vector<Table> appendix;
};

/// Keeps to k_columns, but never breaks a word or a command. The headline comes last, where the eye lands.
std::string to_terminal(const Document& document, bool colour);
/// The headline comes first, and the tables last, where a size limit cuts.
std::string to_markdown(const Document& document);
/// One for each note that is bad or a warning.
std::vector<github::Annotation> to_annotations(const Document& document);

}  // namespace cumatrix::report
