#pragma once

#include <set>
#include <string>

#include "config/scope.hpp"

// The readers of the three files, in the order in which they run.
namespace cumatrix::config {

rules::Versions read_versions(Reader& reader);

/// Adds the rows' keys to the project's facts. `declared` keys are never taken for misspellings.
void read_matrix(Reader& reader, Project& project, const std::set<std::string>& declared);

/// Adds the names that the rules define to the project's facts, then reads them.
void read_rules(Scope& scope, Project& project);
void read_installs_and_steps(Scope& scope, const Members& file);
void read_exemptions(Scope& scope, const Members& file);
void read_hardware(Reader& reader, const Node& node, HardwareFacts& facts);
void read_package_facts(Reader& reader, const Node& node, PackageFacts& facts);
void read_upkeep_rules(Scope& scope, const Members& file);
std::vector<rules::NamedChoice> read_variables(Scope& scope, const Node& node, Scope::Sees sees);

/// Last, since an exclude may use the rules' vars.
void read_excludes(Scope& scope, MatrixFile& matrix);

/// Exemption::k_never if it is absent.
Date read_until(Reader& reader, const Node& node);

}  // namespace cumatrix::config
