#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cumatrix/base/json.hpp"
#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/result.hpp"

// What a report's JSON keeps of each cell, so that two runs can be compared.
namespace cumatrix {

struct Tested {
  /// By outcome: each test and check, as "step: name".
  std::map<std::string, std::vector<std::string>> tests;
  std::map<std::string, int> ran;               ///< By step: how many of the user's tests were not skipped.
  std::map<std::string, std::string> packages;  ///< "numpy", or "numpy (step old)" for another version.
  std::map<std::string, std::string> machine;   ///< Also the libraries that it loaded.

  static Tested of(const Cell& cell, const Result& result);
  json::Json to_json() const;
  bool operator==(const Tested&) const = default;
};

struct CellRecord {
  std::string id;
  std::string outcome;
  bool ok = false;
  std::optional<Tested> tested;  ///< Absent with no result, and in the first release's reports.
};

struct RunRecord {
  std::vector<CellRecord> cells;
};

/// Nothing if the text is no report. Throws InputError, naming `file`, for a damaged one.
std::optional<RunRecord> run_record_from_json(std::string_view text, const std::string& file);

}  // namespace cumatrix
