#include "cumatrix/rules/install.hpp"

#include <fmt/format.h>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/packaging/requirement.hpp"

namespace cumatrix::rules {
namespace {

Requirement parse_requirement(std::string_view text, const Location& origin) {
  try {
    return Requirement::parse(text);
  } catch (const ParseError& error) {
    const bool split_at_comma = text.find_first_of("<>=!~") == 0;
    throw InputError(origin, error.what(),
                     split_at_comma ? "put a requirement that has a comma in quotes" : "");
  }
}

/// The first placeholder in the text that is empty for this cell, as a remedy.
std::string empty_placeholder_remedy(Facts& facts, const Template& text) {
  for (const auto& piece : text.pieces) {
    if (!piece.name.empty() && facts.get(piece.name).empty()) {
      return fmt::format("{{{0}}} is empty for {1}: set it, or give the rule `when: {{ {0}: '*' }}`",
                         piece.name, facts.entry().origin.to_string());
    }
  }
  return {};
}

/// Parses each text that is not empty once filled in.
template <typename Parse>
auto parse_each(Facts& facts, const std::vector<Template>& texts, const Parse& parse) {
  std::vector<decltype(parse("", Location{}))> values;
  for (const auto& unfilled : texts) {
    const std::string text = facts.fill(unfilled);
    if (trim(text).empty()) continue;
    try {
      values.push_back(parse(text, unfilled.location));
    } catch (const InputError& error) {
      Diagnostic fault = error.diagnostics().front();
      if (fault.remedy.empty()) fault.remedy = empty_placeholder_remedy(facts, unfilled);
      throw InputError({fault});
    }
  }
  return values;
}

}  // namespace

std::string checked_requirement(std::string_view text, const Location& origin) {
  if (const auto requirement = parse_requirement(trim(text), origin); !requirement.url.empty()) {
    throw InputError(origin,
                     fmt::format("{} is required by its address, which cannot be planned", requirement.name),
                     "make it an `artifact`, or serve it from an index");
  }
  return std::string(trim(text));
}

Artifact parse_artifact(std::string_view text, const Location& origin) {
  Requirement requirement = parse_requirement(trim(text), origin);
  if (!requirement.specifiers.empty() || requirement.marker || !requirement.url.empty() ||
      text.ends_with(".whl")) {
    throw InputError(origin, fmt::format("the artifact '{}' is not a package's name", text),
                     "write `name` or `name[extra]`; its folder is given by --wheels");
  }
  return {.name = std::move(requirement.name), .extras = std::move(requirement.extras)};
}

DependencyGroup parse_dependency_group(std::string_view text, const Location& origin) {
  const auto colon = text.rfind(':');
  const bool at_root = colon == std::string_view::npos;
  const auto name = trim(at_root ? text : text.substr(colon + 1));
  if (!is_valid_name(name)) {
    throw InputError(origin, fmt::format("'{}' does not name a dependency group", text),
                     "write `folder:group`");
  }
  Path file = replace_all(at_root ? "" : trim(text.substr(0, colon)), "\\", "/");
  if (file.extension() != ".toml") file /= "pyproject.toml";
  return {.pyproject = file.lexically_normal().generic_string(), .name = normalize_name(name)};
}

IndexRef index_for(Facts& facts, const std::string& name, const IndexRule& rule) {
  std::vector<std::string> variant;
  for (const auto& piece : rule.url.pieces) {
    if (piece.name.empty()) continue;
    const Template placeholder{.pieces = {{.name = piece.name, .part = piece.part}}};
    if (auto value = facts.fill(placeholder); !value.empty()) variant.push_back(std::move(value));
  }
  return {.name = name, .variant = join(variant, "/"), .url = facts.fill(rule.url), .missing = rule.missing};
}

Install install_for(Facts& facts, const Rules& rules, const InstallGroup& group, const InstallRule& rule) {
  Install install{.group = group.name,
                  .source = facts.get(group.name),
                  .origin = rule.guard.location,
                  .artifacts = parse_each(facts, rule.artifacts, parse_artifact),
                  .requirements = parse_each(facts, rule.require, checked_requirement),
                  .groups = parse_each(facts, rule.groups, parse_dependency_group),
                  .index_serves_dependencies = rule.index_serves_dependencies,
                  .no_deps = rule.no_deps};
  for (auto& artifact : install.artifacts) {
    // A wheel from another source was built from other code than the checkout's.
    const auto* package =
        install.source == Rules::k_main_source ? rules.find_package(artifact.name) : nullptr;
    artifact.pyproject = rule.pyproject.empty() && package ? package->pyproject : facts.fill(rule.pyproject);
  }
  if (!rule.floor_package.empty()) {
    Artifact of = parse_artifact(facts.fill(rule.floor_of), rule.floor_of.location);
    install.floor =
        Floor{.package = parse_artifact(facts.fill(rule.floor_package), rule.floor_package.location).name,
              .artifact = std::move(of.name),
              .extras = std::move(of.extras)};
  }
  if (!rule.index.empty()) install.index = index_for(facts, rule.index, rules.indexes.at(rule.index));
  return install;
}

}  // namespace cumatrix::rules
