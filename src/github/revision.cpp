#include "cumatrix/github/revision.hpp"

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::github {

Revision current_revision() {
  const auto head = run_process({.arguments = {"git", "rev-parse", "--verify", "--quiet", "HEAD"}});
  if (!head.succeeded()) return {.commit = to_lower(trim(environment_variable("GITHUB_SHA").value_or("")))};
  const auto status = run_process(
      {.arguments = {"git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"}});
  return {.commit = std::string(trim(head.out)), .changed = !status.out.empty()};
}

}  // namespace cumatrix::github
