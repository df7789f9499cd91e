#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cumatrix/model/cell.hpp"
#include "cumatrix/model/package_facts.hpp"
#include "cumatrix/rules/selector.hpp"
#include "cumatrix/rules/toolkit_rules.hpp"
#include "cumatrix/rules/upkeep_rules.hpp"

namespace cumatrix::rules {

struct Alternative {
  Guard guard;
  Template value;
};
/// A value that depends on the cell: the first alternative whose guard allows it, if any.
using Choice = std::vector<Alternative>;

struct NamedChoice {
  std::string name;
  Choice choice;
};

struct IndexRule {
  Template url;
  std::vector<int> missing = {404};
};

struct InstallRule {
  Guard guard;
  Template source;
  std::vector<Template> artifacts;  ///< "name[extras]".
  Template pyproject;               ///< Of its one artifact, if `packages` does not name it.
  Template variant;
  Template from;
  std::vector<Template> require;
  std::vector<Template> requirement_files;
  std::vector<Template> without;
  std::vector<Template> groups;  ///< "folder:name".
  Template floor_package;
  Template floor_of;  ///< "artifact[extras]".
  std::string index;
  bool index_serves_dependencies = false;
  bool no_deps = false;
  bool if_available = false;
};

struct InstallGroup {
  std::string name;
  std::vector<InstallRule> rules;
};

struct CheckoutRule {
  Template git;
  Template ref;
  std::vector<Template> groups;
  std::vector<Template> without;
};

struct StepRule {
  std::string id;
  Guard guard;
  std::vector<std::string> install;  ///< Names of groups.
  /// The packages whose changes call for this step; empty for those whose artifacts it installs.
  std::vector<std::string> tests;
  bool fresh = false;
  std::optional<CheckoutRule> checkout;
  bool suite = false;
  Choice dir;
  Choice run;
  std::vector<NamedChoice> env;
  int time_limit = 0;
  std::vector<Template> junit;
  std::string unplanned;
  std::vector<SanitizerRule> sanitizers;  ///< The first that applies counts.
  Choice min_tests;
  std::vector<std::string> required_env;
};

struct ConstraintRule {
  Guard guard;
  std::vector<Template> require;
  std::string reason;
  Date until = Exemption::k_never;
};

struct ConstraintFileRule {
  Guard guard;
  Template path;
  std::vector<Template> without;
};

struct ExemptionRule {
  Guard guard;
  Exemption exemption;
};

/// rules.yml. As constructed, it is the rules of a repository that has no such file.
struct Rules {
  static constexpr std::string_view k_resolved = "resolved.";  ///< Starts the planner's placeholders.
  static constexpr const char* k_main_source = "main";         ///< Of wheels built from this checkout.
  static constexpr const char* k_default_step = "test";        ///< The only step, where the rules have none.

  std::map<std::string, IndexRule> indexes;  ///< "default" is the default index.
  std::vector<NamedChoice> defaults;         ///< For keys that a row lacks, applied in order.
  std::vector<NamedChoice> vars;
  Choice runner;
  Choice name;
  std::vector<NamedChoice> env;
  std::vector<NamedChoice> fields;
  std::vector<InstallGroup> install;
  std::vector<StepRule> steps;
  std::vector<ToolkitRule> toolkits;
  std::vector<ConstraintRule> constraints;
  std::vector<ConstraintFileRule> constraint_files;
  Choice resolution;
  Choice prereleases;
  Choice tma_builder;
  std::vector<ExemptionRule> waivers;
  std::vector<ExemptionRule> allowed_failures;
  std::vector<ExemptionRule> expected_failures;
  std::vector<std::string> inherit_env;
  HardwareFacts hardware = HardwareFacts::built_in();
  PackageFacts package_facts = PackageFacts::built_in();

  ReleasePromise release;
  std::vector<CoverageRule> coverage;
  std::vector<Pin> pins;
  std::vector<PackageRule> packages;
  ChangeRules changes;
  std::vector<std::string> known_env;   ///< Globs of the names that ENV may hold; empty for any.
  std::map<std::string, double> costs;  ///< Of a job, by GPU; one that is not listed costs 1.

  /// Each rule that has a selector, by Guard::number, with words for it: "this waiver".
  std::vector<std::pair<Location, std::string>> guarded;
  /// The facts that each default, var and install group looks at.
  std::map<std::string, std::set<std::string>> reads;

  /// Null if there is none such.
  const InstallGroup* find_group(std::string_view group_name) const;
  /// A placeholder in a package's name stands for any text here.
  const PackageRule* find_package(std::string_view package_name) const;
};

}  // namespace cumatrix::rules
