#pragma once

#include "upkeep/init/found_package.hpp"

// The Pythons and toolkits that a repository's first matrix has.
namespace cumatrix::upkeep {

/// Oldest first, and never empty: it throws InputError instead.
std::vector<std::string> starter_pythons(const std::vector<FoundPackage>& packages, const PackageFacts& facts,
                                         Notes& notes);
/// Oldest first, and never empty.
std::vector<std::string> starter_toolkits(const std::vector<FoundPackage>& packages,
                                          const PackageFacts& facts, Notes& notes);

/// Whether some release of torch is in the range, and meets the requirements on it.
bool some_torch_is_in(const SpecifierSet& range, const std::vector<Requirement>& needs);
/// Whether a TORCH_VER can follow `torch==`, as "2.9.1", "2.9.*" and "2.10.0rc1" can.
bool is_numbered(const std::string& torch);

/// "12.8" for "cu128"; empty for anything else.
std::string series_of_variant(const std::string& variant);
/// The variant of torch that ends an index's address, as "cu128" or "cpu"; empty if none does.
std::string variant_in_url(std::string url);

}  // namespace cumatrix::upkeep
