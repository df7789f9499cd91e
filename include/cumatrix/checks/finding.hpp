#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/model/cell.hpp"

namespace cumatrix::checks {

enum class Kind;  // kinds.hpp has its values.

enum class Severity {
  blocks,   ///< The cell would fail for certain, test nothing, or test something other than its row says.
  warns,    ///< The verdict is right in spite of it.
  unknown,  ///< Could not find out.
};

/// What a waiver or an acceptance that names the kind does.
enum class Excuse {
  runs,     ///< The cell runs, or the release goes out, in spite of it.
  skips,    ///< The cell cannot run, but fails nothing.
  release,  ///< It is of no cell, so only an acceptance applies; the release then goes out.
  result,   ///< The judge finds it in a result, and only an acceptance applies.
  never,
};

struct KindRow {
  Kind kind;
  std::string name;
  Severity severity;
  Excuse excuse;
};

const std::vector<KindRow>& kinds();
/// Null for a name that only another version of cumatrix knows, as a stored plan may hold.
const KindRow* find_kind(std::string_view name);
bool is(const Finding& finding, Kind kind);
/// Whether it says that we could not find out.
bool is_doubt(const Finding& finding);
/// Of a cell with these problems. A definite no outranks a doubt.
Status status_with(const std::vector<Finding>& problems, bool pending);

/// The cause is the message's first line. `fix` may be empty. `packages` are those that it is about.
Finding finding(Kind kind, std::string message, std::string fix = {}, std::vector<std::string> packages = {},
                Location origin = {});

/// Holds each cause once.
struct Findings {
  std::vector<Finding> problems;
  std::vector<Finding> warnings;

  /// Among the problems, unless its kind only warns.
  void add(Finding found);
  /// Among the warnings: for the milder form of a kind that blocks.
  void warn(Finding found);
};

}  // namespace cumatrix::checks
