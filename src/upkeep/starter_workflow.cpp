#include "cumatrix/upkeep/starter_workflow.hpp"

#include "cumatrix/base/process.hpp"
#include "cumatrix/base/text.hpp"

namespace cumatrix::embedded {
std::string_view starter_workflow();
std::string_view starter_action();
}  // namespace cumatrix::embedded

namespace cumatrix::upkeep {

std::vector<config::SourceFile> starter_workflow_files(std::vector<std::string> folders) {
  for (auto& folder : folders) {
    if (folder != ".") folder.insert(0, "./");
  }
  const auto workflow = replace_all(embedded::starter_workflow(), "--wheel-dir dist .\n",
                                    "--wheel-dir dist " + shell_line(folders) + "\n");
  return {{".github/workflows/cumatrix.yml", workflow},
          {".github/actions/cumatrix/action.yml", std::string(embedded::starter_action())}};
}

std::string starter_workflow_advice() {
  return "The workflow installs cumatrix from its wheels: put them in ci/cumatrix.\n";
}

}  // namespace cumatrix::upkeep
