// Input: a requirement, with or without a marker.
#include <algorithm>
#include <optional>

#include "cumatrix/packaging/requirement.hpp"
#include "fuzz.hpp"

using namespace cumatrix;

void fuzz(std::string_view input) {
  static const MarkerEnvironment k_environment{.platform_machine = "x86_64",
                                               .platform_release = "6.1.0-13-amd64",
                                               .python_full_version = "3.12.1",
                                               .python_version = "3.12",
                                               .sys_platform = "linux"};
  std::optional<Requirement> requirement;
  try {
    requirement = Requirement::parse(input);
  } catch (const ParseError& error) {
    const std::string_view message = error.what();
    require(std::all_of(message.begin(), message.end(), [](char c) { return c >= ' ' && c <= '~'; }),
            "an error is one printable line");
    return;
  }
  const Requirement again = Requirement::parse(requirement->to_string());
  require(again == requirement, "a requirement reads back from its text");
  for (const std::string_view extra : {"", "cu12"}) {
    require(again.applies(k_environment, extra) == requirement->applies(k_environment, extra),
            "a marker's text keeps its meaning");
  }
}
