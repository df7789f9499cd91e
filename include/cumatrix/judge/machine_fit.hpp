#pragma once

#include <string>
#include <vector>

#include "cumatrix/model/suite_report.hpp"

namespace cumatrix::judge {

/// Each way in which the machine is not the declared one, as "the cell wants X, and this machine has Y".
std::vector<std::string> mismatches(const Declared& declared, const Machine& machine);

/// The declaration with this machine's GPU and driver in place of its own. The platform stays, and so does
/// the toolkit's need of a driver.
Declared stand_in_for(const Declared& declared, const Machine& machine);

}  // namespace cumatrix::judge
