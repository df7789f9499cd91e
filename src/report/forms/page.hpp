#pragma once

#include <string>

#include "cumatrix/model/plan.hpp"
#include "report/forms/document.hpp"

// The HTML page: web/ draws whatever data it is given, so plans and reports share it.
namespace cumatrix::report {

/// What the plan knows of a cell. A report adds to it.
Json page_cell(const Cell& cell, const std::string& status);

/// `command` names what wrote the page.
std::string to_page(const std::string& command, const Document& document, Json cells);

}  // namespace cumatrix::report
