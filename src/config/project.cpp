#include "cumatrix/config/project.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/config/limits.hpp"
#include "cumatrix/rules/facts.hpp"
#include "cumatrix/rules/install.hpp"

namespace cumatrix::config {
namespace {

/// Runs one stage of loading, and says whether it came to its end.
template <typename Stage>
bool run_stage(std::vector<Diagnostic>& diagnostics, const Stage& stage) {
  try {
    stage();
    return true;
  } catch (const InputError& error) {
    diagnostics.insert(diagnostics.end(), error.diagnostics().begin(), error.diagnostics().end());
    return false;
  }
}

void add_hints(const Document& document, std::vector<Diagnostic>& diagnostics) {
  for (Diagnostic hint : document.hints) {
    const auto fault = std::find_if(diagnostics.begin(), diagnostics.end(), [&](const Diagnostic& other) {
      return other.severity == Severity::error && other.location == hint.location;
    });
    if (fault != diagnostics.end() && fault->remedy.ends_with("in quotes")) continue;  // It says so itself.
    if (fault != diagnostics.end()) hint.severity = Severity::error;
    if (fault != diagnostics.end() || hint.severity == Severity::warning) diagnostics.insert(fault, hint);
  }
}

/// The row keys that the rules vouch for, in upper case.
std::set<std::string> declared_keys(const Node& rules) {
  std::set<std::string> keys;
  if (const Node* defaults = rules.find("defaults")) {
    for (const auto& entry : defaults->entries())
      keys.insert(replace_all(to_upper(entry.key.text), "-", "_"));
  }
  return keys;
}

bool is_there(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// `ci/rules.yaml` must not count as no rules at all.
SourceFile read_source(const Path& given, const std::string& stem, bool needed) {
  Path path = given.empty() ? Path("ci") / (stem + ".yml") : given;
  if (const auto other = Path(path).replace_extension(".yaml");
      given.empty() && !is_there(path) && is_there(other)) {
    path = other;
  }
  if (given.empty() && !is_there(path)) {
    if (!needed) return {.name = path.generic_string()};
    throw InputError(
        {path.generic_string()}, "there is no such file",
        "run this in the repository's root, name the file with --matrix, or start one with `cumatrix init`");
  }
  return {path.generic_string(), read_input_file(path, k_max_file_bytes)};
}

/// A glob that matches nothing stays, to be reported as an absent file.
std::vector<rules::Pin> with_globs_expanded(const std::vector<rules::Pin>& pins) {
  std::vector<rules::Pin> expanded;
  for (const auto& pin : pins) {
    const auto files = files_matching(".", pin.file);
    if (files.empty()) expanded.push_back(pin);
    for (const auto& file : files) expanded.emplace_back(pin).file = file.generic_string();
  }
  return expanded;
}

std::vector<Diagnostic> find_absent_files(const rules::Rules& rules) {
  std::vector<Diagnostic> warnings;
  std::set<std::string> seen;
  const auto check = [&](const std::string& file, const Location& location) {
    if (!file.empty() && file.find('{') == std::string::npos && seen.insert(file).second && !is_there(file)) {
      warnings.push_back({location, fmt::format("{} does not exist", file), {}, Severity::warning});
    }
  };
  for (const auto& package : rules.packages) check(package.pyproject, package.location);
  for (const auto& pin : rules.pins) check(pin.file, pin.location);
  for (const auto& file : rules.constraint_files) check(file.path.to_string(), file.path.location);
  for (const auto& group : rules.install) {
    for (const auto& rule : group.rules) {
      for (const auto& file : rule.requirement_files) check(file.to_string(), file.location);
      check(rule.pyproject.to_string(), rule.pyproject.location);
      for (const auto& text : rule.groups) {
        const auto& pieces = text.pieces;
        if (pieces.empty() || (!text.is_literal() && pieces.front().text.find(':') == std::string::npos))
          continue;
        const std::string start = pieces.front().text;
        check(rules::parse_dependency_group(start.substr(0, start.rfind(':') + 1) + "any", text.location)
                  .pyproject,
              text.location);
      }
    }
  }
  return warnings;
}

}  // namespace

Project parse_project(SourceFile matrix, SourceFile versions, SourceFile rules) {
  Project project;
  project.fact_names.insert(rules::known_row_keys().begin(), rules::known_row_keys().end());
  for (const auto& derived : rules::derived_facts()) project.fact_names.insert(derived.first);
  const bool has_matrix = !matrix.name.empty();
  if (versions.name.empty()) versions.name = "ci/versions.yml";

  std::vector<Diagnostic> of_matrix, of_versions, of_rules;
  const auto parse = [](SourceFile& source, Document& document, std::vector<Diagnostic>& diagnostics) {
    document.file = source.name;
    return run_stage(diagnostics,
                     [&] { document = parse_yaml(std::move(source.name), std::move(source.bytes)); });
  };
  Reader matrix_reader(project.matrix_document, of_matrix);
  Reader versions_reader(project.versions_document, of_versions);
  Reader rules_reader(project.rules_document, of_rules);
  const bool rules_parsed = parse(rules, project.rules_document, of_rules);
  const bool versions_read =
      parse(versions, project.versions_document, of_versions) &&
      run_stage(of_versions, [&] { project.versions = read_versions(versions_reader); }) &&
      versions_reader.fault_count() == 0;
  const bool matrix_read =
      has_matrix && parse(matrix, project.matrix_document, of_matrix) && run_stage(of_matrix, [&] {
        read_matrix(matrix_reader, project, declared_keys(project.rules_document.root));
      });
  Scope rules_scope(rules_reader, project, versions_read && matrix_read);
  const bool rules_read = rules_parsed && run_stage(of_rules, [&] { read_rules(rules_scope, project); });
  Scope matrix_scope(matrix_reader, project, versions_read && rules_read);
  if (matrix_read) run_stage(of_matrix, [&] { read_excludes(matrix_scope, project.matrix); });

  add_hints(project.matrix_document, of_matrix);
  add_hints(project.versions_document, of_versions);
  add_hints(project.rules_document, of_rules);
  std::vector<Diagnostic> faults;
  for (auto* diagnostics : {&of_matrix, &of_versions, &of_rules}) {
    // Line 0, the file as a whole, comes last.
    std::stable_sort(diagnostics->begin(), diagnostics->end(), [](const auto& a, const auto& b) {
      return static_cast<unsigned>(a.location.line - 1) < static_cast<unsigned>(b.location.line - 1);
    });
    for (auto& diagnostic : *diagnostics) {
      (diagnostic.severity == Severity::error ? faults : project.warnings).push_back(std::move(diagnostic));
    }
  }
  if (!faults.empty()) throw InputError(std::move(faults));
  return project;
}

Project load_project(const Paths& paths) {
  SourceFile matrix = read_source(paths.matrix, "test-matrix", paths.needs_matrix);
  if (!is_there(matrix.name)) matrix.name.clear();
  SourceFile versions = read_source(paths.versions, "versions", false);
  Project project =
      parse_project(std::move(matrix), std::move(versions), read_source(paths.rules, "rules", false));
  project.rules.pins = with_globs_expanded(project.rules.pins);
  project.absent_files = find_absent_files(project.rules);
  return project;
}

}  // namespace cumatrix::config
