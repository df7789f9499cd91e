#include "cumatrix/rules/install.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumatrix/base/files.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/base/url.hpp"
#include "cumatrix/model/build.hpp"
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

/// Unlike a requirement, it must not go quietly for being empty.
std::string fill_whole(Facts& facts, const Template& text, std::string_view key) {
  std::string filled(trim(facts.fill(text)));
  if (filled.empty())
    throw InputError(text.location, fmt::format("`{}` is empty", key), empty_placeholder_remedy(facts, text));
  return filled;
}

/// The row's keys behind the placeholders that tell one build from another.
KeyValues keys_of_build(Facts& facts, const Rules& rules, const InstallRule& rule) {
  std::set<std::string> names;
  auto texts = rule.artifacts;
  for (auto& text : texts) {
    // Extras choose dependencies, and make no other wheel.
    text.pieces.erase(
        std::ranges::find_if(text.pieces,
                             [](const auto& piece) { return piece.text.find('[') != std::string::npos; }),
        text.pieces.end());
    // A var may stand for extras too.
    std::erase_if(text.pieces, [&](const auto& piece) {
      return piece.name.empty() || facts.get(piece.name).empty() || facts.get(piece.name).starts_with('[');
    });
  }
  texts.insert(texts.end(), {rule.variant, rule.from});
  for (const auto& text : texts) {
    for (const auto& piece : text.pieces) names.insert(piece.name);
  }
  names = inputs_of(rules, std::move(names));
  if (names.contains(row_key::torch_ver)) names.insert(row_key::torch_cuda);
  KeyValues keys;
  for (const auto* values : {&facts.entry().row.keys, &facts.entry().row.env}) {
    std::ranges::copy_if(*values, std::back_inserter(keys),
                         [&](const auto& key) { return names.contains(key.first); });
  }
  return keys;
}

void describe_builds(Facts& facts, const Rules& rules, const InstallRule& rule, Install& install) {
  if (install.artifacts.empty()) return;
  const auto from =
      rule.from.empty() ? "" : parse_from(fill_whole(facts, rule.from, "from"), rule.from.location);
  const auto variant = normalize_variant(facts.fill(rule.variant));
  const auto keys = keys_of_build(facts, rules, rule);
  for (auto& artifact : install.artifacts) {
    artifact.variant = variant;
    artifact.from = from;
    artifact.keys = keys;
  }
  if (is_dependency_source(from)) install.built_dependencies.swap(install.artifacts);
}

}  // namespace

std::string parse_package_glob(std::string_view text, const Location& origin) {
  if (!is_valid_name(replace_all(replace_all(trim(text), "*", "x"), "?", "x")))
    throw InputError(origin, fmt::format("'{}' is not a package's name", text), "write the name alone");
  return normalize_name(trim(text));
}

std::string normalize_variant(std::string_view text) {
  text = trim(text);
  return replace_all(replace_all(to_lower(text.substr(text.starts_with('+') ? 1 : 0)), "-", "."), "_", ".");
}

std::string checked_git_url(std::string_view text, const Location& origin) {
  std::string url(trim(text).substr(trim(text).starts_with("git+") ? 4 : 0));
  const auto scheme = url.find("://");
  if (scheme == std::string::npos || url.starts_with('-'))
    throw InputError(origin, "this git address has no scheme", "start it with https://, ssh:// or file://");
  const auto user = url.substr(scheme + 3, url.size() - without_credentials(url).size());
  if (user.find(':') != std::string::npos || (!user.empty() && url.starts_with("http"))) {
    throw InputError(origin, "this git address holds credentials, which would enter the plan",
                     "leave them to git: use a credential helper, or url.BASE.insteadOf");
  }
  return url;
}

std::string parse_path(std::string_view text, const Location&) {
  auto path = Path(replace_all(trim(text), "\\", "/")).lexically_normal().generic_string();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

std::string parse_from(std::string_view text, const Location& origin) {
  if (to_lower(text) == k_from_sdist) return std::string(k_from_sdist);
  if (const auto address = GitAddress::parse(text)) {
    checked_git_url(address->url, origin);
    if (address->ref.empty()) throw InputError(origin, "nothing follows the @ of this git address");
    return std::string(text);
  }
  if (text.find("://") != std::string_view::npos || text.starts_with("git@"))
    throw InputError(origin, "`from` is a folder, git+ADDRESS or sdist", "write git+https://HOST/PATH@REF");
  const auto folder = parse_path(text, origin);
  return is_dependency_source(folder) ? "./" + folder : folder;
}

bool names_a_file(std::string_view text) {
  text = trim(text);
  const auto ends_in = [&](const char* suffix) { return text.ends_with(suffix); };
  const auto suffixes = {".txt", ".in", ".lock", ".toml"};
  return text.find_first_of("<>=;@") == std::string_view::npos &&
         (text.find_first_of("/\\") != std::string_view::npos || std::ranges::any_of(suffixes, ends_in));
}

Checkout checkout_for(Facts& facts, const CheckoutRule& rule) {
  return {.git = checked_git_url(fill_whole(facts, rule.git, "git"), rule.git.location),
          .ref = fill_whole(facts, rule.ref, "ref"),
          .groups = parse_each(facts, rule.groups, parse_dependency_group),
          .without = parse_each(facts, rule.without, parse_package_glob)};
}

ConstraintFile constraint_file_for(Facts& facts, const ConstraintFileRule& rule) {
  return {.path = parse_path(fill_whole(facts, rule.path, "file"), rule.path.location),
          .origin = rule.path.location,
          .without = parse_each(facts, rule.without, parse_package_glob)};
}

std::string checked_requirement(std::string_view text, const Location& origin) {
  if (names_a_file(text) && trim(text).ends_with(".txt")) {
    throw InputError(origin, fmt::format("{} is a file, not a package", trim(text)),
                     "name it under `requirements` in an install rule");
  }
  if (const auto requirement = parse_requirement(trim(text), origin); !requirement.url.empty()) {
    throw InputError(origin,
                     fmt::format("{} is required by its address, which cannot be planned", requirement.name),
                     "make it an `artifact` with `from`, or serve it from an index");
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
                  .no_deps = rule.no_deps,
                  .requirement_files = parse_each(facts, rule.requirement_files, parse_path),
                  .without = parse_each(facts, rule.without, parse_package_glob)};
  describe_builds(facts, rules, rule, install);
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
