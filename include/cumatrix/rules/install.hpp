#pragma once

#include <string>
#include <string_view>

#include "cumatrix/rules/facts.hpp"

// The pieces of an install rule, from their filled-in text. Each throws InputError at `origin`.
namespace cumatrix::rules {

/// Gives the text back, trimmed, if it is a requirement that an index can meet.
std::string checked_requirement(std::string_view text, const Location& origin);
Artifact parse_artifact(std::string_view text, const Location& origin);
DependencyGroup parse_dependency_group(std::string_view text, const Location& origin);
/// A glob on a package's name, normalised.
std::string parse_package_glob(std::string_view text, const Location& origin);
/// In the spelling of a version's local label.
std::string normalize_variant(std::string_view text);
/// An Artifact::from in its usual spelling.
std::string parse_from(std::string_view text, const Location& origin);
/// Gives a git address back if a plan can hold it.
std::string checked_git_url(std::string_view text, const Location& origin);
/// With `/`, and without `./`.
std::string parse_path(std::string_view text, const Location& origin);
/// Whether what stands in place of a constraint is the name of a file of them.
bool names_a_file(std::string_view text);

Checkout checkout_for(Facts& facts, const CheckoutRule& rule);
ConstraintFile constraint_file_for(Facts& facts, const ConstraintFileRule& rule);
IndexRef index_for(Facts& facts, const std::string& name, const IndexRule& rule);
Install install_for(Facts& facts, const Rules& rules, const InstallGroup& group, const InstallRule& rule);

}  // namespace cumatrix::rules
