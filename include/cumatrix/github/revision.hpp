#pragma once

#include "cumatrix/model/revision.hpp"

namespace cumatrix::github {

/// Of the working directory, by git. Where git cannot tell, as in a checkout with no .git, by GITHUB_SHA.
Revision current_revision();

}  // namespace cumatrix::github
