#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "cumatrix/base/text.hpp"
#include "cumatrix/model/json_fields.hpp"
#include "cumatrix/report/emit.hpp"
#include "report/forms/deliver.hpp"

namespace cumatrix::report {
namespace {

std::string yaml_scalar(const std::string& text) {
  const auto escaped = json::dump(text);
  return escaped.size() == text.size() + 2 ? "'" + replace_all(text, "'", "''") + "'" : escaped;
}

std::string yaml_key(const std::string& text) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return std::all_of(text.begin(), text.end(), is_plain) ? text : yaml_scalar(text);
}

std::string yaml_row(const Row& row) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : row.keys) parts.push_back(yaml_key(key) + ": " + yaml_scalar(value));
  if (!row.env.empty()) parts.push_back("ENV: " + yaml_row({.keys = row.env}));
  return "{ " + join(parts, ", ") + " }";
}

/// Combinations that differ only in their last value share a line.
std::string missing_lines(const std::vector<KeyValues>& missing) {
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  std::vector<std::pair<std::string, std::vector<std::string>>> lines;
  for (const auto& combination : missing) {
    std::string start;
    for (const auto& pair : combination)
      start += pair.first + " " + (&pair == &combination.back() ? "" : shown(pair.second) + " with ");
    if (lines.empty() || lines.back().first != start) lines.push_back({start, {}});
    lines.back().second.push_back(shown(combination.back().second));
  }
  std::string text;
  for (const auto& [start, values] : lines) text += "    " + start + list_in_words(values, "or") + "\n";
  return text;
}

std::string coverage_as_text(const std::vector<TierCoverage>& tiers) {
  std::vector<std::string> sections;
  for (const auto& tier : tiers) {
    const auto noun = tier.strength == 2 ? "pair" : fmt::format("{}-way combination", tier.strength);
    auto& text = sections.emplace_back(fmt::format(
        "{}, {}: {} of {} in {}\n", tier.tier, to_string(tier.os), tier.allowed - tier.missing.size(),
        count_of(tier.allowed, "allowed " + noun), count_of(tier.rows.size(), "row")));
    if (!tier.keys.empty()) text += "  of " + list_in_words(tier.keys) + "\n";
    if (!tier.missing.empty()) {
      text += "  No row has\n" + missing_lines(tier.missing);
      text += fmt::format("  {} would hold them all (--rows complete)\n",
                          count_of(tier.to_add.size(), "more row"));
    }
    if (!tier.spare_rows.empty()) text += fmt::format("  No {} is lost without\n", noun);
    for (const auto place : tier.spare_rows) {
      std::vector<std::string> values;
      for (const auto& pair : tier.rows[place].row.keys) values.push_back(pair.second);
      text += fmt::format("    {}: {}\n", tier.rows[place].origin.to_string(), join(values, " "));
    }
    if (tier.smaller.size() < tier.rows.size()) {
      text += fmt::format("  {} would hold the same {}s (--rows smaller)\n",
                          count_of(tier.smaller.size(), "row"), noun);
    }
  }
  return join(sections, "\n");
}

std::string coverage_as_json(const std::vector<TierCoverage>& tiers) {
  const auto rows_json = [](const std::vector<Row>& rows) {
    auto all = json::Json::array();
    for (const auto& row : rows) {
      all.push_back(json::write(row.keys));
      if (!row.env.empty()) all.back()["ENV"] = json::write(row.env);
    }
    return all;
  };
  auto all = json::Json::array();
  for (const auto& tier : tiers) {
    std::vector<Location> spare;
    for (const auto place : tier.spare_rows) spare.push_back(tier.rows[place].origin);
    all.push_back({{"os", to_string(tier.os)},
                   {"tier", tier.tier},
                   {"strength", tier.strength},
                   {"keys", tier.keys},
                   {"rows", tier.rows.size()},
                   {"allowed", tier.allowed},
                   {"missing", json::write(tier.missing)},
                   {"spare_rows", json::write(spare)},
                   {"smaller", rows_json(tier.smaller)},
                   {"to_add", rows_json(tier.to_add)}});
  }
  return json::dump({{"schema", 1}, {"tiers", all}}, 2) + "\n";
}

std::string coverage_as_matrix(const std::vector<TierCoverage>& tiers, Rows which) {
  std::string text, os;
  for (const auto& tier : tiers) {
    if (std::exchange(os, to_string(tier.os)) != to_string(tier.os)) text += os + ":\n";
    text += "  " + yaml_key(tier.tier) + ":\n";
    std::vector<Row> rows;
    for (const auto& entry : tier.rows) rows.push_back(entry.row);
    if (which == Rows::smaller && tier.smaller.size() < rows.size()) rows = tier.smaller;
    if (which == Rows::complete) rows.insert(rows.end(), tier.to_add.begin(), tier.to_add.end());
    for (const auto& row : rows) text += "    - " + yaml_row(row) + "\n";
  }
  return text;
}

}  // namespace

void emit_coverage(const std::vector<TierCoverage>& tiers, std::optional<Rows> rows, const Output& output) {
  if (rows) return deliver({.file = output.file}, coverage_as_matrix(tiers, *rows));
  deliver(output, output.format == Format::json ? coverage_as_json(tiers) : coverage_as_text(tiers));
}

}  // namespace cumatrix::report
