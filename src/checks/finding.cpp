#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/checks/kinds.hpp"

namespace cumatrix::checks {
namespace {

const std::string& name_of(Kind kind) {
  return kinds()[static_cast<std::size_t>(kind)].name;
}

void add_once(std::vector<Finding>& findings, Finding found) {
  const auto same = [&](const Finding& other) {
    return other.kind == found.kind && other.cause == found.cause;
  };
  if (std::none_of(findings.begin(), findings.end(), same)) findings.push_back(std::move(found));
}

}  // namespace

const std::vector<KindRow>& kinds() {
  static const std::vector<KindRow> k_rows{
#define KIND(name, severity, excuse, meaning) \
  {Kind::name, replace_all(#name, "_", "-"), Severity::severity, Excuse::excuse},
#include "cumatrix/checks/kinds.def"
#undef KIND
  };
  return k_rows;
}

const KindRow* find_kind(std::string_view name) {
  for (const auto& row : kinds()) {
    if (row.name == name) return &row;
  }
  return nullptr;
}

bool is(const Finding& finding, Kind kind) {
  return finding.kind == name_of(kind);
}

bool is_doubt(const Finding& finding) {
  const auto* row = find_kind(finding.kind);
  return row && row->severity == Severity::unknown;
}

Status status_with(const std::vector<Finding>& problems, bool pending) {
  if (problems.empty()) return pending ? Status::pending : Status::ready;
  return std::ranges::all_of(problems, is_doubt) ? Status::unknown : Status::blocked;
}

Finding finding(Kind kind, std::string message, std::string fix, std::vector<std::string> packages,
                Location origin) {
  Finding found{.kind = name_of(kind),
                .message = std::move(message),
                .origin = std::move(origin),
                .packages = std::move(packages)};
  found.cause = first_line(found.message);
  if (!fix.empty()) found.fixes.push_back(std::move(fix));
  return found;
}

void Findings::add(Finding found) {
  const auto* row = find_kind(found.kind);
  add_once(row && row->severity == Severity::warns ? warnings : problems, std::move(found));
}

void Findings::warn(Finding found) {
  add_once(warnings, std::move(found));
}

}  // namespace cumatrix::checks
