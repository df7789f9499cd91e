#include <fmt/format.h>

#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/facts.hpp"

namespace cumatrix::config {
namespace {

std::vector<std::string> read_globs(Reader& reader, const Node& node, std::string_view what) {
  auto globs = reader.texts(node, what);
  for (auto& glob : globs) glob = tidy_path(glob) + (glob.ends_with('/') ? "/*" : "");
  return globs;
}

void read_promised(Scope& scope, const Members& members, std::vector<PythonVersion>& pythons,
                   std::vector<Platform>& platforms) {
  for (const Node& item : scope.pinned_values(members["python"], "`python`")) {
    if (const auto python = PythonVersion::parse(to_lower(item.text))) {
      pythons.push_back(*python);
    } else {
      scope.reader().fault(item, fmt::format("{} is not a Python", describe(item)),
                           "write it as in 3.14 or 3.14t");
    }
  }
  for (const Node& item : scope.pinned_values(members["platforms"], "`platforms`")) {
    if (const auto platform = Platform::parse(scope.reader().word(item, "a platform", Platform::names()))) {
      platforms.push_back(*platform);
    }
  }
}

/// PyPI writes MB for MiB.
std::uint64_t read_size(Reader& reader, const Node& node, std::string_view what) {
  const auto text = to_lower(reader.text(node, what));
  if (text.empty()) return 0;
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_integer(text.substr(0, digits)).value_or(0);
  const auto unit = replace_all(trim(std::string_view(text).substr(digits)), "ib", "b");
  if (number > 0 && number < 1'000'000 && (unit == "mb" || unit == "gb"))
    return static_cast<std::uint64_t>(number) << (unit == "mb" ? 20 : 30);
  reader.fault(node, fmt::format("{} is not a size", describe(node)), "write it as in 400 MiB or 20 GiB");
  return 0;
}

rules::ReleasePromise read_release(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  rules::ReleasePromise promise{.location = reader.locate(node)};
  const auto members =
      reader.members(node, "`release`", {"python", "platforms", "dropped", "file_limit", "project_limit"});
  read_promised(scope, members, promise.pythons, promise.platforms);
  promise.file_limit = read_size(reader, members["file_limit"], "`file_limit`");
  promise.project_limit = read_size(reader, members["project_limit"], "`project_limit`");
  const auto dropped =
      reader.members(members["dropped"], "`dropped`", {"python", "platforms", "glibc", "sm"});
  read_promised(scope, dropped, promise.dropped_pythons, promise.dropped_platforms);
  for (const Node& item : scope.pinned_values(dropped["glibc"], "`glibc`")) {
    if (const auto fault = rules::value_fault(row_key::glibc, item.text)) {
      reader.fault(item, fmt::format("{} is not a glibc", describe(item)), fault->remedy);
    } else {
      promise.dropped_glibcs.push_back(static_cast<int>(dotted_numbers(item.text).at(1)));
    }
  }
  for (const Node& item : scope.pinned_values(dropped["sm"], "`sm`")) {
    if (const auto sm = rules::parse_sm(item.text)) {
      promise.dropped_sms.push_back(*sm);
    } else {
      reader.fault(item, fmt::format("{} is not a compute capability", describe(item)), "write 7.0 as 70");
    }
  }
  return promise;
}

rules::CoverageRule read_coverage(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  const auto members = reader.members(node, "a coverage rule", {"name", "each", "except", "has"});
  rules::CoverageRule rule{.name = reader.text(members["name"], "`name`"),
                           .except = scope.selectors(members["except"]),
                           .has = scope.selector(members["has"]),
                           .location = reader.locate(node)};
  const Node& each = members["each"];
  if (node.is_map() && each.is_null() && members["has"].is_null()) {
    reader.fault(node, "this coverage rule asks for nothing", "add `each` or `has`");
  }
  for (const Node& key : each.is_map() ? std::span<const Node>() : Reader::items(each)) {
    rule.each.push_back({.key = scope.fact(key)});
  }
  for (const auto& [key, values] : each.entries()) {
    rules::CoverageRule::Axis axis{.key = scope.fact(key)};
    for (const Node& item : scope.pinned_values(values, key.text)) {
      if (item.text == "*") continue;
      axis.values.push_back(rules::usual_pattern(axis.key, item.text));
      const auto fault = rules::value_fault(axis.key, axis.values.back());
      if (fault && item.text.find_first_of("*?<>=") == std::string::npos)
        reader.fault(item, fault->message, fault->remedy);
      if (const auto unsound = rules::pattern_fault(item.text)) reader.fault(item, *unsound);
    }
    rule.each.push_back(std::move(axis));
  }
  return rule;
}

/// Adds a pin for each file that it names.
void read_pin(Scope& scope, const Node& node) {
  using Kind = rules::Pin::Kind;
  Reader& reader = scope.reader();
  const auto faults = reader.fault_count();
  const auto members =
      reader.members(node, "a pin", {"file", "toml", "yaml", "pattern", "equals", "contains"}, 1);
  const bool sound = reader.fault_count() == faults;
  const auto one_of = [&](const std::vector<std::string>& keys) {
    std::vector<std::string> given;
    for (const auto& key : keys) {
      if (!members[key].is_null()) given.push_back(key);
    }
    if (given.size() != 1 && sound) reader.fault(node, "a pin needs exactly one of " + list_in_words(keys));
    return given.empty() ? keys.front() : given.front();
  };
  const std::string where = one_of({"toml", "yaml", "pattern"});
  const std::string value = one_of({"equals", "contains"});
  rules::Pin pin{.kind = where == "toml"   ? Kind::toml
                         : where == "yaml" ? Kind::yaml
                                           : Kind::pattern,
                 .where = scope.text(members[where], "a pin", Scope::Sees::versions),
                 .value = scope.text(members[value], "a pin", Scope::Sees::versions_and_oldest_python),
                 .any = value == "contains",
                 .location = reader.locate(node)};
  for (const auto& file : reader.texts(members["file"], "`file`")) {
    pin.file = tidy_path(file);
    scope.rules().pins.push_back(pin);
  }
}

std::vector<rules::PackageRule> read_packages(Reader& reader, const Node& node) {
  std::vector<std::string> names;
  for (const auto& entry : reader.entries(node, "`packages`"))
    names.push_back(normalize_name(entry.key.text));
  std::vector<rules::PackageRule> packages;
  for (const auto& [name, value] : node.entries()) {
    if (!is_valid_name(rules::Template::parse(name.text).render([](const std::string&) { return "x"; })))
      reader.fault(name, fmt::format("'{}' is not a package's name", name.text));
    const auto members = value.is_scalar()
                             ? Members()
                             : reader.members(value, "a package", {"path", "pyproject", "needs", "tests"}, 1);
    rules::PackageRule package{
        .name = normalize_name(name.text),
        .path = tidy_path(reader.text(value.is_scalar() ? value : members["path"], "`path`")),
        .tests = read_globs(reader, members["tests"], "`tests`"),
        .location = reader.locate(name)};
    package.pyproject = tidy_path(members.has("pyproject") ? reader.text(members["pyproject"], "`pyproject`")
                                                           : package.path + "/pyproject.toml");
    for (const Node& other : Reader::items(members["needs"])) {
      package.needs.push_back(reader.word(other, "named under `packages`", names));
    }
    packages.push_back(std::move(package));
  }
  return packages;
}

rules::ChangeRules read_changes(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  const auto members = reader.members(node, "`changes`", {"ignore", "only"});
  rules::ChangeRules changes{.ignore = read_globs(reader, members["ignore"], "`ignore`")};
  for (const Node& item : Reader::items(members["only"])) {
    const auto only = reader.members(item, "an item of `only`", {"paths", "when", "unless"}, 1);
    changes.only.push_back(
        {read_globs(reader, only["paths"], "`paths`"), scope.guard(item, only, "this item of `only`")});
  }
  return changes;
}

}  // namespace

void read_upkeep_rules(Scope& scope, const Members& file) {
  rules::Rules& rules = scope.rules();
  if (!file["release"].is_null()) rules.release = read_release(scope, file["release"]);
  for (const Node& item : Reader::items(file["coverage"]))
    rules.coverage.push_back(read_coverage(scope, item));
  for (const Node& item : Reader::items(file["pins"])) read_pin(scope, item);
  for (const auto& entry : file["packages"].entries()) scope.text(entry.key, "a package's name");
  rules.packages = read_packages(scope.reader(), file["packages"]);
  rules.changes = read_changes(scope, file["changes"]);
  rules.costs = scope.reader().costs(file["costs"]);
}

}  // namespace cumatrix::config
