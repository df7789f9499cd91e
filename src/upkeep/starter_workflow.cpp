#include "cumatrix/upkeep/starter_workflow.hpp"

#include <fmt/format.h>

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::embedded {
std::string_view starter_workflow();
}  // namespace cumatrix::embedded

namespace cumatrix::upkeep {
namespace {

constexpr std::string_view k_workflow_file = ".github/workflows/cumatrix.yml";
/// What the example has in the place of our repository on GitHub.
constexpr std::string_view k_unnamed_repository = "OWNER/cumatrix";

std::string_view own_repository() {
  const char* const built_in = CUMATRIX_REPOSITORY;
  return *built_in == '\0' ? k_unnamed_repository : built_in;
}

}  // namespace

std::vector<config::SourceFile> starter_workflow_files(std::vector<std::string> folders) {
  for (auto& folder : folders) {
    if (folder != ".") folder.insert(0, "./");
  }
  // A folder's name must neither leave its YAML block nor be read as one of GitHub's expressions.
  const auto words = replace_all(replace_all(shell_line(folders), "\n", "\n        "), "${{", "$''{{");
  const auto workflow = replace_all(embedded::starter_workflow(), k_unnamed_repository, own_repository());
  return {{std::string(k_workflow_file),
           replace_all(workflow, "--wheel-dir dist .\n", "--wheel-dir dist " + words + "\n")}};
}

std::string starter_workflow_advice() {
  if (own_repository() != k_unnamed_repository) return {};
  return fmt::format("In {}, replace {} with the GitHub repository that has cumatrix's releases.\n",
                     k_workflow_file, k_unnamed_repository);
}

}  // namespace cumatrix::upkeep
