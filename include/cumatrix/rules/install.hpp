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

IndexRef index_for(Facts& facts, const std::string& name, const IndexRule& rule);
Install install_for(Facts& facts, const Rules& rules, const InstallGroup& group, const InstallRule& rule);

}  // namespace cumatrix::rules
