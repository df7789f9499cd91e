#include "cumatrix/upkeep/pins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/text.hpp"
#include "cumatrix/config/located_values.hpp"
#include "cumatrix/matrix/expand.hpp"
#include "cumatrix/matrix/lint.hpp"
#include "upkeep/list_edits.hpp"

namespace cumatrix::upkeep {
namespace {

using config::LocatedValue;
using rules::Pin;
using rules::Versions;

bool holds_text(const std::vector<std::string>& texts, const std::string& text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

/// As "3.10": the oldest in python.supported, or else in the matrix.
std::string oldest_python_of(const config::Project& project) {
  const auto* supported = project.versions.find("python.supported");
  auto pythons = supported ? supported->items : std::vector<std::string>();
  for (const auto& entry : pythons.empty() ? matrix::expand(project) : std::vector<MatrixEntry>())
    pythons.push_back(entry.row.get(row_key::py_ver));
  if (pythons.empty()) return "";
  const auto oldest = dotted_numbers(
      std::ranges::min(pythons, [](const auto& a, const auto& b) { return dotted_order(a, b) < 0; }));
  return fmt::format("{}.{}", oldest.at(0), oldest.at(1));
}

/// One text; or one for each item, if the template names a list.
std::vector<std::string> filled_in(const rules::Template& text, const config::Project& project) {
  std::vector<std::string> all;
  for (std::size_t item = 0, count = 1; item < count; ++item) {
    auto filled = text.render([&](const std::string& name) {
      if (!name.starts_with(Versions::k_prefix)) return oldest_python_of(project);
      const auto* value = project.versions.find(std::string_view(name).substr(Versions::k_prefix.size()));
      if (!value || value->items.empty()) return std::string();
      count = std::max(count, value->items.size());
      return value->items[std::min(item, value->items.size() - 1)];
    });
    if (!holds_text(all, filled)) all.push_back(std::move(filled));
  }
  return all;
}

std::vector<LocatedValue> values_of_pin(const Pin& pin, const config::SourceFile& file,
                                        const config::Project& project) {
  const auto where = filled_in(pin.where, project).front();
  if (pin.kind == Pin::Kind::pattern) return config::pattern_values(file, where, pin.location);
  return pin.kind == Pin::Kind::toml ? config::toml_values(file, where) : config::yaml_values(file, where);
}

void check_pin(const Pin& pin, const config::SourceFile& file, const config::Project& project,
               std::vector<Diagnostic>& faults) {
  const auto found = values_of_pin(pin, file, project);
  if (found.empty()) {
    faults.push_back(
        {pin.location, fmt::format("{} has no value at {}", pin.file, filled_in(pin.where, project).front()),
         pin.kind == Pin::Kind::pattern ? "add it, or correct the pattern, which must fit within one line"
                                        : "add it, or correct the pin"});
    return;
  }
  const auto wanted = filled_in(pin.value, project);
  const auto remedy = fmt::format("change it, or move pins with 'cumatrix bump' (the rule is at {})",
                                  pin.location.to_string());
  const bool follows_matrix =
      !project.versions.find("python.supported") &&
      std::ranges::count(pin.value.pieces, "oldest_python", &rules::Template::Piece::name) > 0;
  const char* leader = follows_matrix ? "the matrix" : "the versions file";
  std::vector<std::string> texts;
  bool any_wrong = false;
  for (const auto& value : found) {
    texts.push_back(value.text);
    if (pin.any || holds_text(wanted, value.text)) continue;
    any_wrong = true;
    faults.push_back(
        {{pin.file, value.line},
         fmt::format("this pin is {}, but {} makes it {}", value.text, leader, list_in_words(wanted, "or")),
         remedy});
  }
  for (const auto& text : wanted) {
    if (any_wrong || holds_text(texts, text)) continue;
    faults.push_back({{pin.file, found.front().line},
                      fmt::format("this pin has {}, but {} asks for {}", list_in_words(texts), leader, text),
                      remedy});
  }
}

void move_pin(const Pin& pin, const config::Project& before, const config::Project& after, FileEdits& file,
              std::vector<std::string>& notes) {
  const auto old = filled_in(pin.value, before), now = filled_in(pin.value, after);
  const auto found = values_of_pin(pin, file.original(), after);
  std::vector<std::string> incoming;
  for (const auto& text : now) {
    const bool there = std::any_of(found.begin(), found.end(),
                                   [&](const LocatedValue& value) { return value.text == text; });
    if (!holds_text(old, text) && !(there && pin.any)) incoming.push_back(text);
  }
  const bool is_list = pin.kind != Pin::Kind::pattern && found.size() > 1;
  const LocatedValue* last_kept = nullptr;
  bool replaced = false;
  for (const auto& value : found) {
    if (!value.span) continue;
    if (holds_text(now, value.text)) {
      last_kept = &value;
    } else if (!incoming.empty() && (holds_text(old, value.text) || (!pin.any && now.size() == 1))) {
      file.replace(*value.span, incoming.front());
      replaced = true;
      if (!holds_text(old, value.text)) {
        notes.push_back(fmt::format("{}:{}: {} was not the old pin, and becomes {} too", pin.file, value.line,
                                    value.text, incoming.front()));
      }
    } else if (is_list && holds_text(old, value.text) && now.size() < old.size()) {
      remove_item(file, start_of_scalar(file.original().bytes, *value.span), *value.span);
    }
  }
  if (replaced || incoming.empty() || !last_kept || !is_list) return;
  const auto start = start_of_scalar(file.original().bytes, *last_kept->span);
  copy_item(file, start, *last_kept->span, incoming.front(), start);
}

}  // namespace

std::vector<Diagnostic> check_pins(const config::Project& project, const ReadFile& read) {
  std::vector<Diagnostic> faults;
  for (const auto& pin : project.rules.pins) {
    try {
      if (auto bytes = read(pin.file)) check_pin(pin, {pin.file, std::move(*bytes)}, project, faults);
    } catch (const InputError& error) {
      faults.insert(faults.end(), error.diagnostics().begin(), error.diagnostics().end());
    }
  }
  return faults;
}

std::vector<std::string> move_pins(const config::Project& before, const config::Project& after,
                                   std::map<std::string, FileEdits>& files) {
  std::vector<std::string> notes;
  for (const auto& pin : after.rules.pins) {
    const auto bytes = read_file(pin.file);
    if (!bytes) continue;
    move_pin(pin, before, after,
             files.try_emplace(pin.file, config::SourceFile{pin.file, *bytes}).first->second, notes);
  }
  return notes;
}

std::vector<Diagnostic> lint_all(const config::Project& project, const ReadFile& read) {
  auto all = matrix::lint(project, today());
  for (const auto& more : {check_pins(project, read), project.warnings, project.absent_files})
    all.insert(all.end(), more.begin(), more.end());
  std::stable_sort(all.begin(), all.end(),
                   [](const auto& a, const auto& b) { return a.location < b.location; });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace cumatrix::upkeep
