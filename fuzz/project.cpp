// Input: the matrix, the versions and the rules, with a form feed between them.
#include "cumatrix/config/project.hpp"

#include "cumatrix/base/text.hpp"
#include "cumatrix/rules/make_cell.hpp"
#include "fuzz.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  auto files = split(input, '\f');
  files.resize(3);
  try {
    const auto project =
        config::parse_project({"matrix", files[0]}, {"versions", files[1]}, {"rules", files[2]});
    for (const auto& block : project.matrix.blocks) {
      if (!block.product) rules::make_cell(project.rules, project.versions, block.entry);
    }
  } catch (const InputError& error) {
    for (const auto& fault : error.diagnostics())
      require(!fault.location.file.empty(), "a fault names its file");
  }
}
