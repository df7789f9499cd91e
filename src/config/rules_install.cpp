#include <fmt/format.h>

#include <algorithm>

#include "config/rules_toolkit.hpp"
#include "config/sections.hpp"
#include "cumatrix/base/text.hpp"
#include "cumatrix/packaging/name.hpp"
#include "cumatrix/rules/install.hpp"
#include "cumatrix/rules/min_tests.hpp"

namespace cumatrix::config {
namespace {

/// Text without placeholders is checked now, even if its rule matches no row today.
template <typename Parse>
std::vector<rules::Template> read_parsed(Scope& scope, const Node& node, std::string_view what,
                                         const Parse& parse) {
  auto texts = scope.texts(node, what);
  for (const auto& text : texts) {
    if (text.is_literal() && !text.empty())
      scope.reader().attempt([&] { parse(text.to_string(), text.location); });
  }
  return texts;
}

void check_install_rule(Reader& reader, const Node& node, const Members& members) {
  const auto needs = [&](const char* key, const char* other) {
    if (members.has(key) && !members.has(other)) {
      reader.fault(members[key], fmt::format("`{}` means nothing without `{}`", key, other),
                   fmt::format("add `{}`, or remove it", other));
    }
  };
  needs("if_available", "artifact");
  needs("pyproject", "artifact");
  needs("variant", "artifact");
  needs("from", "artifact");
  if (members.has("from") && members.has("if_available"))
    reader.fault(members["if_available"], "what has a `from` is built, so it is always available",
                 "remove one of them");
  if (members.has("from") && members["from"].text != "sdist" && Reader::items(members["artifact"]).size() > 1)
    reader.fault(members["from"], "one `from` makes one wheel", "give each artifact a group of its own");
  needs("index_dependencies", "index");
  if (!members.has("floor")) needs("index", "require");
  if (members.has("pyproject") && Reader::items(members["artifact"]).size() > 1) {
    reader.fault(members["pyproject"], "one `pyproject` cannot describe several artifacts",
                 "name them under `packages`");
  }
  const auto keys = {"source", "artifact", "require", "requirements", "groups", "floor"};
  if (std::none_of(keys.begin(), keys.end(), [&](const char* key) { return members.has(key); })) {
    reader.fault(node, "this rule installs nothing",
                 "add `artifact` or `require`, or say so with `source: none`");
  }
}

rules::InstallRule read_install_rule(Scope& scope, const Node& node) {
  Reader& reader = scope.reader();
  if (node.is_scalar()) {
    reader.fault(node, fmt::format("an install rule must be a map, not {}", describe(node)),
                 fmt::format("write {{ require: [{}] }}", describe(node)));
    return {};
  }
  const auto faults = reader.fault_count();
  const auto members = reader.members(
      node, "an install rule",
      {"when", "unless", "source", "artifact", "require", "groups", "floor", "pyproject", "index",
       "index_dependencies", "no_deps", "if_available", "variant", "from", "requirements", "without"});
  if (reader.fault_count() == faults) check_install_rule(reader, node, members);
  rules::InstallRule rule{
      .guard = scope.guard(node, members, "this install rule"),
      .source = scope.text(members["source"], "`source`"),
      .artifacts = read_parsed(scope, members["artifact"], "`artifact`", rules::parse_artifact),
      .variant = scope.text(members["variant"], "`variant`"),
      .from = scope.text(members["from"], "`from`"),
      .require = read_parsed(scope, members["require"], "a requirement", rules::checked_requirement),
      .requirement_files = scope.texts(members["requirements"], "`requirements`"),
      .without = read_parsed(scope, members["without"], "`without`", rules::parse_package_glob),
      .groups = read_parsed(scope, members["groups"], "a dependency group", rules::parse_dependency_group),
      .index_serves_dependencies = reader.flag(members["index_dependencies"], "`index_dependencies`"),
      .no_deps = reader.flag(members["no_deps"], "`no_deps`"),
      .if_available = reader.flag(members["if_available"], "`if_available`")};
  if (!reader.text(members["pyproject"], "`pyproject`").empty()) {
    Node file = members["pyproject"];
    file.text = tidy_path(file.text.ends_with(".toml") ? file.text : file.text + "/pyproject.toml");
    rule.pyproject = scope.text(file, "`pyproject`");
  }
  if (rule.from.is_literal() && !rule.from.empty())
    reader.attempt([&] { rules::parse_from(rule.from.to_string(), rule.from.location); });
  if (members.has("floor")) {
    const auto floor = reader.members(members["floor"], "`floor`", {"package", "of"}, 2);
    rule.floor_package = scope.text(floor["package"], "`package`");
    rule.floor_of = scope.text(floor["of"], "`of`");
  }
  if (rule.source.empty()) {
    rule.source = rules::Template::parse(members.has("artifact") ? rules::Rules::k_main_source
                                         : members.has("floor")  ? "floor"
                                                                 : "published");
  }
  if (members.has("index") && to_lower(members["index"].text) != IndexRef::k_default) {
    std::vector<std::string> names;
    for (const auto& index : scope.rules().indexes) names.push_back(index.first);
    rule.index = reader.word(members["index"], "named under `indexes`", names);
  }
  return rule;
}

int read_time_limit(Reader& reader, const Node& node) {
  constexpr std::chrono::hours k_longest{24 * 30};
  const auto limit = parse_duration(to_lower(trim(node.text)));
  // GitHub's own limits are in minutes, so a bare number could mean either.
  if (!limit || limit->count() <= 0 || *limit > k_longest ||
      node.text.find_first_not_of("0123456789. ") == std::string::npos) {
    reader.fault(node, fmt::format("{} is not a time limit", describe(node)),
                 "write it with a unit, as in 90s, 45m or 1h30m");
    return 0;
  }
  return static_cast<int>(std::chrono::ceil<std::chrono::seconds>(*limit).count());
}

rules::StepRule read_step(Scope& scope, const Node& node) {
  constexpr auto k_sees = Scope::Sees::facts_and_resolved;
  Reader& reader = scope.reader();
  const auto faults = reader.fault_count();
  const auto members =
      reader.members(node, "a step",
                     {"id", "when", "unless", "install", "suite", "dir", "env", "run", "timeout", "junit",
                      "unplanned", "min_tests", "require_env", "sanitizer", "tests", "fresh", "checkout"});
  if (reader.fault_count() == faults && !members.has("install") && !members.has("suite") &&
      !members.has("run")) {
    reader.fault(node, "this step does nothing", "add `install`, `suite: true` or `run`");
  }
  rules::StepRule step{.id = fmt::format("step-{}", scope.rules().steps.size() + 1),
                       .guard = scope.guard(node, members, "this step"),
                       .fresh = reader.flag(members["fresh"], "`fresh`"),
                       .suite = reader.flag(members["suite"], "`suite`"),
                       .dir = scope.choice(members["dir"], "`dir`", k_sees),
                       .run = scope.choice(members["run"], "`run`", k_sees),
                       .env = read_variables(scope, members["env"], k_sees),
                       .junit = scope.texts(members["junit"], "`junit`"),
                       .unplanned = reader.text(members["unplanned"], "`unplanned`")};
  if (members.has("id") && reader.check_name(members["id"], "a step", "-.")) step.id = members["id"].text;
  step.sanitizers = read_sanitizers(scope, members["sanitizer"]);
  if (!step.sanitizers.empty() && !members.has("run"))
    reader.fault(members["sanitizer"], "this step has no command to run under the sanitizer", "add `run`");
  step.min_tests = scope.choice(members["min_tests"], "`min_tests`");
  for (const auto& alternative : step.min_tests) {
    const auto& text = alternative.value;
    if (text.is_literal()) reader.attempt([&] { rules::parse_min_tests(text.to_string(), text.location); });
  }
  for (const Node& name : Reader::items(members["require_env"])) {
    if (reader.check_name(name, "a variable")) step.required_env.push_back(name.text);
  }
  if (members.has("checkout")) {
    const auto checkout =
        reader.members(members["checkout"], "`checkout`", {"git", "ref", "groups", "without"}, 2);
    step.checkout = {
        .git = scope.text(checkout["git"], "`git`"),
        .ref = scope.text(checkout["ref"], "`ref`", k_sees),
        .groups = read_parsed(scope, checkout["groups"], "a dependency group", rules::parse_dependency_group),
        .without = read_parsed(scope, checkout["without"], "`without`", rules::parse_package_glob)};
    if (!members.has("run"))
      reader.fault(members["checkout"], "`checkout` means nothing without `run`", "add `run`, or remove it");
  }
  if (members.has("timeout")) step.time_limit = read_time_limit(reader, members["timeout"]);
  if (const auto word = to_lower(step.unplanned);
      members.has("unplanned") && (word.empty() || word == "true" || word == "false")) {
    reader.fault(members["unplanned"], "`unplanned` takes a reason",
                 "say why the command installs things itself, or remove it");
  }
  std::vector<std::string> groups, packages;
  for (const auto& group : scope.rules().install) groups.push_back(group.name);
  for (const auto& package : scope.rules().packages) packages.push_back(package.name);
  for (const Node& name : Reader::items(members["install"]))
    step.install.push_back(reader.word(name, "an install group", groups));
  for (const Node& name : Reader::items(members["tests"]))
    step.tests.push_back(reader.word(name, "named under `packages`", packages));
  return step;
}

}  // namespace

void read_installs_and_steps(Scope& scope, const Members& file) {
  Reader& reader = scope.reader();
  rules::Rules& rules = scope.rules();
  for (const auto& [name, list] : file["install"].entries()) {
    scope.define(name.text);
    rules::InstallGroup group{.name = name.text};
    for (const Node& item : Reader::items(list)) {
      if (!group.rules.empty() && group.rules.back().guard.number < 0 && !group.rules.back().if_available &&
          reader.fault_count() == 0) {
        reader.warn(item, "this rule is never reached: the one before it always wins",
                    "give that one a `when`, or put this one in a group of its own");
      }
      group.rules.push_back(read_install_rule(scope, item));
      if (group.rules.back().if_available)
        rules.reads[name.text].insert({row_key::arch, row_key::py_ver, row_key::glibc});
    }
    rules.install.push_back(std::move(group));
  }
  scope.define({});

  if (file["steps"].is_list() && file["steps"].items().empty()) {
    reader.fault(file["steps"], "`steps` is empty, so no cell would test anything",
                 "remove it, for one step that installs every group and runs the suite");
  }
  std::set<std::string> ids, installed;
  for (const Node& item : Reader::items(file["steps"])) {
    auto step = read_step(scope, item);
    if (!ids.insert(to_lower(step.id)).second)
      reader.fault(item, fmt::format("another step has the id {}", step.id), "rename one");
    installed.insert(step.install.begin(), step.install.end());
    rules.steps.push_back(std::move(step));
  }
  for (const auto& entry : file["install"].entries()) {
    if (!rules.steps.empty() && !installed.contains(entry.key.text) && reader.fault_count() == 0) {
      reader.warn(entry.key, fmt::format("no step installs the group {}", entry.key.text),
                  "add it to a step's `install`");
    }
  }
}

}  // namespace cumatrix::config
