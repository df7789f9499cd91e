#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/package_facts.hpp"
#include "cumatrix/packaging/headers.hpp"

// What PyPI refuses in one wheel, whatever else it holds.
namespace cumatrix::gate {

struct Refusal {
  std::string why;  ///< Follows "PyPI would refuse FILE: ".
  std::string fix;

  auto operator<=>(const Refusal&) const = default;
};
using Refusals = std::vector<Refusal>;

void refuse_metadata(const MetadataHeaders& headers, const PackageFacts& facts, Refusals& refusals);
/// `more` are known beside the built-in identifiers.
void refuse_license_expression(std::string_view expression, const std::vector<std::string>& more,
                               Refusals& refusals);
/// Whether PyPI will render it as reStructuredText, of which refuse_metadata() knows only a few faults.
bool has_rst_description(const MetadataHeaders& headers);
void refuse_entry_points(std::string_view text, Refusals& refusals);

}  // namespace cumatrix::gate
