#include "cumatrix/base/outputs.hpp"

#include <fmt/format.h>

#include "cumatrix/base/diagnostic.hpp"

namespace cumatrix {
namespace {

std::vector<std::pair<std::string, Path>>& declared_outputs() {
  static std::vector<std::pair<std::string, Path>> outputs;
  return outputs;
}

}  // namespace

void declare_output(std::string option, Path path) {
  declared_outputs().emplace_back(std::move(option), std::move(path));
}

void require_not_an_output(const Path& input) {
  for (const auto& [option, output] : declared_outputs()) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(input, absent) ||
        !std::filesystem::equivalent(input, output, absent))
      continue;
    throw InputError({option},
                     fmt::format("it would replace {}, which this command reads", input.generic_string()),
                     "give it another name");
  }
}

}  // namespace cumatrix
